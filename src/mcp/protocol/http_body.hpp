#pragma once

#include <cochat/error.hpp>
#include <cochat/headers.hpp>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "wire/reply/sse_parser.hpp"

namespace cochat::mcp {

/// The body of an HTTP response from an MCP server: events, one JSON text, or a refusal.
class HttpBody {
 public:
  using OnJson = std::function<void(std::string_view)>;

  HttpBody(int status, const Headers& headers, std::size_t max_bytes, wire::SseCursor& cursor);

  bool is_stream() const noexcept { return events_.has_value(); }
  /// Calls `on_json` for each text that is whole. Throws an `Error` of kind `limit`.
  void add(std::string_view piece, bool is_last, const OnJson& on_json);
  /// Whether enough of a refusal has been read.
  bool is_full() const noexcept;
  std::string_view text() const noexcept { return text_; }

  /// The error of a status that is not 2xx.
  Error refusal() const;
  /// The error of any other body that has ended without the response.
  Error lack_of_reply() const;

 private:
  std::optional<wire::SseEvent> next_event(std::string_view& piece, bool is_last);
  void add_events(std::string_view piece, bool is_last, const OnJson& on_json);

  int status_;
  std::size_t max_bytes_;
  std::optional<wire::SseParser> events_;
  std::string text_;
};

}  // namespace cochat::mcp
