#pragma once

#include <cochat/headers.hpp>
#include <cochat/request.hpp>
#include <string_view>
#include <vector>

/// What a `JsonSource` holds. Messages that came in the same JSON share one.
struct cochat::detail::Source {
  Api api = Api::chat_completions;
  /// Whether a server read it from a caller. Then what cochat does not model is in the terms of
  /// `api`. In a program's own request, it is in those of the dialect that sends it.
  bool is_served = false;
  std::string_view member;  ///< That of the body which held the messages. Empty for a request.
  /// The items that the messages came in, or the one object of a request. With none, the messages
  /// must be written anew.
  std::vector<boost::json::value> json;
  ChatRequest as_read;    ///< What `json` was read as: those messages, or a request without them.
  Headers headers;        ///< The caller's, for a server of the same dialect.
  std::size_t bytes = 0;  ///< Its weight, which each layer of a call asks for.

  /// The object of a request, or null.
  const boost::json::value* body() const { return member.empty() ? &json.front() : nullptr; }
};
