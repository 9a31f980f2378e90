#include "mcp/protocol/message.hpp"

#include <cochat/json.hpp>
#include <cochat/limits.hpp>
#include <utility>

#include "base/errors.hpp"
#include "base/json_access.hpp"
#include "base/json_parser.hpp"
#include "base/json_writer.hpp"

namespace cochat::mcp {
namespace {

json::object take_object(json::value* value) {
  return value != nullptr && value->is_object() ? std::move(value->get_object()) : json::object();
}

Error read_error(const json::value& error) {
  constexpr std::size_t max_size = 8000;
  ErrorDetails details;
  details.provider_code = std::to_string(integer_of(member(&error, "code")).value_or(0));
  details.retryable = false;
  std::string words =
      excerpt(text_of(error.is_string() ? &error : member(&error, "message")), max_size);
  if (words.empty()) words = "error " + details.provider_code;
  if (const json::value* data = member(&error, "data")) {
    details.body = excerpt(to_json(*data), max_size);
    if (!is_one_of(details.body, {"\"\"", "{}"})) words += " (" + details.body + ')';
  }
  return {ErrorKind::server, words, details};
}

/// A line of a JSON log may have an `id` and an `error` too, but not the protocol's name.
std::optional<Incoming> read_message(json::value& value) {
  if (text_of(member(&value, "jsonrpc")) != "2.0") return std::nullopt;
  json::object& members = value.get_object();
  Incoming message;
  message.method = text_of(member(members, "method"));
  if (json::value* id = members.if_contains("id")) message.id = std::move(*id);
  if (!message.is_response()) {
    message.body = take_object(members.if_contains("params"));
  } else if (const json::value* error = member(members, "error")) {
    message.error = read_error(*error);
  } else if (json::value* result = members.if_contains("result")) {
    if (!result->is_object()) message.error = reply_error("the result is not a JSON object");
    message.body = take_object(result);
  } else {
    return std::nullopt;
  }
  return message;
}

template <class AddMembers>
std::string message_text(AddMembers add_members) {
  std::string text;
  JsonWriter message(text);
  message.add("jsonrpc", "2.0");
  add_members(message);
  message.close();
  return text;
}

}  // namespace

RequestId request_id_of(const json::value* id) noexcept {
  const bool is_text = id != nullptr && id->is_string();
  return (is_text ? whole_number<RequestId>(text_of(id)) : integer_of(id)).value_or(0);
}

std::optional<int> code_of(const Error& error) noexcept {
  return whole_number<int>(error.details().provider_code);
}

std::vector<Incoming> parse_messages(std::string_view text) {
  std::vector<Incoming> messages;
  text = trimmed(without_byte_order_mark(text));
  if (!text.starts_with('{') && !text.starts_with('[')) return messages;
  ParsedJson parsed = parse_leniently(text, Limits().json_depth);
  if (parsed.error) {
    const Error flaw = reply_error("the reply is bad JSON: " + parsed.error.message());
    if (auto response = Envelope().add(text).failed_response(flaw))
      messages.push_back(std::move(*response));
    return messages;
  }
  if (parsed.was_repaired) replace_surrogates(parsed.value);
  json::array* batch = parsed.value.if_array();
  for (json::value& each :
       batch != nullptr ? std::span(batch->data(), batch->size()) : std::span(&parsed.value, 1)) {
    if (std::optional<Incoming> message = read_message(each)) {
      message->bytes = text.size();
      messages.push_back(std::move(*message));
    }
  }
  return messages;
}

Envelope& Envelope::add(std::string_view piece) {
  constexpr std::size_t max_size = 4096;
  for (const char& c : piece) {
    const std::int64_t before = depth_.depth();
    if (std::min(before, depth_.add({&c, 1}).depth()) <= 1 && text_.size() < max_size) text_ += c;
  }
  return *this;
}

std::optional<Incoming> Envelope::failed_response(const Error& error) const {
  ParsedJson parsed = parse_leniently(depth_.depth() > 1 ? text_ + "}}" : text_, 2);
  std::optional<Incoming> response = read_message(parsed.value);
  if (!response || !response->is_response() || response->id.is_null()) return std::nullopt;
  response->error = error;
  return response;
}

Error too_large(std::size_t limit) { return limit_error("a message", "message_bytes", limit); }

std::string notification_text(std::string_view method, const json::object& params) {
  return message_text([&](JsonWriter& message) {
    message.add("method", method);
    if (!params.empty()) message.add("params", params);
  });
}

std::string result_text(const json::value& id, const json::object& result) {
  return message_text([&](JsonWriter& message) {
    message.add("id", id);
    message.add("result", result);
  });
}

std::string error_text(const json::value& id, int code, std::string_view message) {
  return message_text([&](JsonWriter& response) {
    response.add("id", id);
    response.add("error", json::object{{"code", code}, {"message", message}});
  });
}

}  // namespace cochat::mcp
