#include "batch/request_line.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cochat/json.hpp>
#include <utility>
#include <vector>

#include "base/errors.hpp"
#include "base/hash.hpp"
#include "base/json_access.hpp"

namespace cochat::batching {
namespace {

void append_counted(std::string_view text, std::string& out) {
  out.append(std::to_string(text.size())).append(":").append(text);
}

/// Appends a form of `value` that depends on neither spacing, member order, escapes nor the last
/// digits of a fraction, which Boost.JSON's versions read differently.
void append_canonical(const json::value& value, std::string& out) {
  if (const auto* object = value.if_object()) {
    std::vector<const json::key_value_pair*> members;
    for (const auto& member : *object) members.push_back(&member);
    std::sort(members.begin(), members.end(), [](auto* a, auto* b) { return a->key() < b->key(); });
    out += '{';
    for (const auto* member : members) {
      append_counted(member->key(), out);
      append_canonical(member->value(), out);
    }
    out += '}';
  } else if (const auto* array = value.if_array()) {
    out += '[';
    for (const json::value& element : *array) append_canonical(element, out);
    out += ']';
  } else if (const auto* text = value.if_string()) {
    append_counted(*text, out);
  } else if (const double* number = value.if_double()) {
    std::array<char, 32> digits{};
    const auto end = std::to_chars(digits.data(), digits.data() + digits.size(), *number,
                                   std::chars_format::general, 12);
    out.append(digits.data(), end.ptr).append(";");
  } else {
    out.append(to_json(value)).append(";");
  }
}

std::string take_custom_id(json::object& members, std::size_t line_number) {
  const json::value id = std::move(members["custom_id"]);
  members.erase("custom_id");
  if (id.is_null()) return std::to_string(line_number);
  if (id.is_int64() || id.is_uint64()) return to_json(id);
  if (text_of(&id).empty()) throw request_error("custom_id must be a string that is not empty");
  return std::string(id.get_string());
}

json::object take_body(json::object members) {
  json::value* body = members.if_contains("body");
  if (body == nullptr) return members;
  if (!body->is_object()) throw request_error("body must be an object");
  const json::value* url = members.if_contains("url");
  if (url != nullptr && !text_of(url).ends_with("/chat/completions")) {
    throw request_error("url must be /v1/chat/completions, not " + to_json(*url));
  }
  return std::move(body->get_object());
}

void expand_prompt(json::object& body) {
  const json::value* prompt = body.if_contains("prompt");
  if (prompt == nullptr) return;
  if (body.contains("messages")) throw request_error("it has both prompt and messages");
  if (!prompt->is_string()) throw request_error("prompt must be a string");
  json::object message;
  message["role"] = "user";
  message["content"] = *prompt;
  body.erase("prompt");
  body["messages"].emplace_array().emplace_back(std::move(message));
}

std::string canonical(const json::value& value) {
  std::string text;
  append_canonical(value, text);
  return text;
}

}  // namespace

RequestLine read_request_line(json::value json, std::size_t line_number,
                              const RequestDefaults& defaults) {
  if (!json.is_object()) throw request_error("each line must be one JSON object");
  RequestLine result;
  result.custom_id = take_custom_id(json.get_object(), line_number);
  json::object body = take_body(std::move(json.get_object()));
  expand_prompt(body);
  if (!body.contains("messages")) throw request_error("it needs body, messages or prompt");
  const json::value* model = member(body, "model");
  if (!defaults.model.empty() && (model == nullptr || *model == "")) body["model"] = defaults.model;
  const bool takes_limit = defaults.max_tokens && member(body, "max_tokens") == nullptr &&
                           member(body, "max_completion_tokens") == nullptr;
  for (const auto& member : defaults.extra_body) body.emplace(member.key(), member.value());
  if (takes_limit) {
    body.erase("max_tokens");
    body.erase("max_completion_tokens");
  }
  json = std::move(body);
  result.request = request_from_json(json);
  if (result.request.messages.empty()) throw request_error("messages is empty");
  if (takes_limit) {
    result.request.max_tokens = defaults.max_tokens;
    json.get_object()["max_tokens"] = *defaults.max_tokens;
  }
  result.hash = stable_hash(canonical(json));
  result.body = std::move(json);
  return result;
}

std::optional<RequestLine> next_request(BatchInput& source, const RequestDefaults& defaults) {
  try {
    std::optional<json::value> json = source.next();
    if (!json) return std::nullopt;
    return read_request_line(std::move(*json), source.line(), defaults);
  } catch (const Error& error) {
    throw request_error("line " + std::to_string(source.line()) + ": " + error.what());
  }
}

OtherLimits::OtherLimits(const RequestLine& line, std::uint64_t stored_hash) {
  json::value body = line.body;
  const char* name =
      member(&body, "max_completion_tokens") != nullptr ? "max_completion_tokens" : "max_tokens";
  own_ = integer_of(member(&body, name)).value_or(0);
  if (own_ <= 0) return;
  // The limit's place is where the texts for two limits of one digit differ.
  body.at(name) = 1;
  const std::string one = canonical(body);
  body.at(name) = 2;
  const std::string two = canonical(body);
  const auto place = static_cast<std::size_t>(std::ranges::mismatch(one, two).in1 - one.begin());
  hash_before_ = stable_hash(std::string_view(one).substr(0, place));
  hash_after_ = stable_hash_before(std::string_view(one).substr(place + 1), stored_hash);
  body.get_object().erase(name);
  has_hash_with_none_ = stable_hash(canonical(body)) == stored_hash;
}

bool OtherLimits::has_hash_with(std::int64_t limit) const {
  if (limit == 0) return has_hash_with_none_;
  return stable_hash(std::to_string(limit), hash_before_) == hash_after_;
}

}  // namespace cochat::batching
