#pragma once

#include <boost/json/value.hpp>
#include <cochat/error.hpp>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json_depth.hpp"
#include "base/namespaces.hpp"

namespace cochat::mcp {

/// The id of a request of cochat's. They start at 1.
using RequestId = std::int64_t;

// JSON-RPC's codes, and MCP's own.
inline constexpr int method_not_found = -32601;
inline constexpr int header_mismatch = -32020;
inline constexpr int unsupported_version = -32022;

/// A JSON-RPC message from a server.
struct Incoming {
  Incoming() = default;

  bool is_response() const noexcept { return method.empty(); }

  std::string method;
  json::value id;     ///< Null in a notification, and in an error that names no request.
  json::object body;  ///< The `params` or the `result`.
  /// The server's error, with its code as `provider_code` and its data as `body`, or why the
  /// response cannot be read.
  std::optional<Error> error;
  std::size_t bytes = 0;
};

/// The request that an id or a progress token names, or 0.
RequestId request_id_of(const json::value* id) noexcept;

/// The JSON-RPC code with which a server answered, or none for any other failure.
std::optional<int> code_of(const Error& error) noexcept;

/// The message in `text`, or those of a batch. Any other text has none. A response that is not
/// valid JSON is given with an `error`, if its id can be found.
std::vector<Incoming> parse_messages(std::string_view text);

/// The outermost members of a message that is too large or too broken to parse, in little memory.
class Envelope {
 public:
  Envelope& add(std::string_view piece);
  /// A response with `error`, if the text so far is that of a response and has shown its id.
  std::optional<Incoming> failed_response(const Error& error) const;

 private:
  std::string text_;  // The message with every inner object and array empty.
  JsonDepth depth_;
};

/// The failure of a message of more than `limit` bytes.
Error too_large(std::size_t limit);

std::string notification_text(std::string_view method, const json::object& params = {});
std::string result_text(const json::value& id, const json::object& result);
std::string error_text(const json::value& id, int code, std::string_view message);

}  // namespace cochat::mcp
