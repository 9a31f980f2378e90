#pragma once

#include <boost/json/value.hpp>
#include <cochat/chunk.hpp>
#include <cochat/completion.hpp>
#include <cochat/message.hpp>
#include <cochat/request.hpp>
#include <cochat/usage.hpp>
#include <string>
#include <string_view>

namespace cochat {

/// @name Writing JSON
/// @{

/// Writes the value as one line of JSON in OpenAI's format. The text is valid UTF-8: bad bytes
/// become U+FFFD. Unset members are left out, and those that cochat does not model are kept.
std::string to_json(const ChatRequest& request);
std::string to_json(const Message& message);
std::string to_json(const ChatChunk& chunk);
std::string to_json(const ChatCompletion& completion);
std::string to_json(const Usage& usage);
std::string to_json(const boost::json::value& value);
/// @}

/// Parses JSON as people save it: a byte-order mark is skipped, and UTF-16 is converted. Throws
/// an `Error` of kind `invalid_request` that gives the line and column of a mistake.
boost::json::value parse_json(std::string_view text);

/// Reads a request. Chat completions later sends it as it was written, but for the members and
/// messages that you change: see `JsonSource`. Members that cochat does not model, and values of a
/// form or type that it does not, go to `extra`. `stream` is dropped: the call decides that. Throws
/// an `Error` of kind `invalid_request` that names the bad member, if there is no array of messages
/// that each have a role.
ChatRequest request_from_json(const boost::json::value& json);
/// Reads a message that `to_json()` wrote, or one of a request. It keeps no `source`, so that a
/// stored message is sent just as it was before it was stored. Throws as `request_from_json()`
/// does.
Message message_from_json(const boost::json::value& json);
/// Reads a `chat.completion.chunk`. Throws the `Error` in it, or one of kind `malformed`.
ChatChunk chunk_from_json(const boost::json::value& json);
/// Reads a `chat.completion`. Throws the `Error` in it, or one of kind `malformed`.
ChatCompletion completion_from_json(const boost::json::value& json);

}  // namespace cochat
