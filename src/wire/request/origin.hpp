#pragma once

#include <boost/json/value.hpp>
#include <cochat/headers.hpp>
#include <cochat/request.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "wire/request/translation.hpp"

// A server does not know the dialect of the client that will send a request on. So the request
// keeps what is particular to its caller's dialect, and that client decides what becomes of it.

namespace cochat::wire {

/// What a served request has that only the dialect it came in can express.
struct Origin {
  std::string_view format;
  /// The members of the request's `extra` that came with it. No other dialect sends them.
  std::vector<std::string> members = {};
  /// The members, tools, items and blocks that another dialect may not drop unless it is told to.
  std::vector<std::string> essentials = {};
  /// The `reasoning_effort` that stands for some of `members` in another dialect.
  std::string effort = {};
  Headers headers = {};
};

/// Whether a request means the same without this member.
bool is_harmless_member(std::string_view name) noexcept;

void set_origin(ChatRequest& request, Origin origin);

/// Adds a header to a served request, for a server of the dialect that it came in.
void set_origin_header(ChatRequest& request, std::string_view name, std::string_view value);
/// Those headers if `format` is that dialect, and otherwise none.
const Headers& origin_headers(const ChatRequest& request, std::string_view format);

/// Makes a request fit the dialect `format` as far as its origin goes, or throws the refusal of
/// what would be lost. Returns what checks the rest of it.
Unsupported adopt(ChatRequest& request, std::string_view format, const RequestStyle& style);

}  // namespace cochat::wire

/// How the JSON that a value was read from differs from what an encoder would write.
struct cochat::detail::Spelling::Notes {
  boost::json::object written;  ///< The members that chat completions would spell otherwise.
  boost::json::object usual;    ///< What its encoder made of them when they were read.
  bool lacks_content = false;
  std::optional<wire::Origin> origin;  ///< Of a request that a server read.
};
