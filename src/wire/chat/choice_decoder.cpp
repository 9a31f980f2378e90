#include "wire/chat/choice_decoder.hpp"

#include <cochat/error.hpp>
#include <cochat/json.hpp>

#include "base/errors.hpp"
#include "base/json_access.hpp"
#include "values/finish_reasons.hpp"
#include "wire/chat/members.hpp"
#include "wire/reply/logprobs.hpp"
#include "wire/turn/turn.hpp"

namespace cochat::wire::chat {
namespace {

std::string_view string_member(const JsonNode& object, std::string_view name) {
  const JsonNode* value = member(object, name);
  if (value != nullptr && !value->is_string()) throw_wrong_type(name, "a string");
  return text_of(value);
}

Logprobs decode_logprobs(const JsonNode& wire) {
  Logprobs logprobs;
  logprobs.content = decode_token_logprobs(member(wire, "content"));
  logprobs.refusal = decode_token_logprobs(member(wire, "refusal"));
  logprobs.extra = other_members(wire, {"content", "refusal"});
  return logprobs;
}

/// The texts in a string, a part, or an array of either.
void gather_text(const JsonNode* value, std::string& text) {
  if (value == nullptr) return;
  if (value->is_array()) {
    for (const JsonNode& item : value->get_array()) gather_text(&item, text);
  } else {
    text += text_of(value->is_object() ? member(value, "text") : value);
  }
}

/// Mistral and Databricks send content as parts. Those of other types stay in `extra`.
void read_parts(std::span<const JsonNode> parts, ChoiceDelta& delta, json::object& extra) {
  std::string content;
  std::string thinking;
  json::array others;
  for (const JsonNode& part : parts) {
    const std::string_view type = text_of(member(&part, "type"));
    if (type == thinking_part || type == "reasoning") {
      for (const std::string_view name : {thinking_part, {"summary"}, {"text"}}) {
        gather_text(member(&part, name), thinking);
      }
      const std::string_view signature = text_of(member(&part, "signature"));
      if (!signature.empty()) extra[thinking_signature] = signature;
    } else if (type == "text" || type.empty()) {
      gather_text(&part, content);
    } else {
      others.push_back(part.copy());
    }
  }
  delta.set_content(content);
  if (!thinking.empty()) delta.set_reasoning(thinking).set_reasoning_member(thinking_part);
  if (!others.empty()) extra["content_parts"] = std::move(others);
}

void read_said(const JsonNode& message, ChoiceDelta& delta) {
  json::object extra =
      other_members(message, {"role", "content", "refusal", "tool_calls", reasoning_members[0],
                              reasoning_members[1], reasoning_members[2]});
  const JsonNode* content = member(message, "content");
  if (content != nullptr && content->is_array()) {
    read_parts(content->get_array(), delta, extra);
  } else if (content != nullptr && !content->is_string()) {
    delta.set_content(as_text(content));
  } else {
    delta.set_content(text_of(content));
  }
  if (const Reasoning reasoning = find_reasoning(message); !reasoning.text.empty()) {
    delta.set_reasoning(reasoning.text).set_reasoning_member(reasoning.member);
  }
  const JsonNode* structured = member(message, "reasoning");
  if (structured != nullptr && structured->is_structured()) extra["reasoning"] = structured->copy();
  // Some servers put the empty one beside every piece of text, where it says nothing new.
  const bool is_mere_text = !delta.content().empty() && member(message, "role") == nullptr &&
                            member(message, "tool_calls") == nullptr;
  const JsonNode* blank = member(message, reasoning_members[0]);
  if (!is_mere_text && delta.reasoning().empty() && blank != nullptr && blank->is_string())
    extra[reasoning_members[0]] = "";
  if (!extra.empty()) delta.set_turn(take_stored_turn(extra));
  const JsonNode* refusal = member(message, "refusal");
  delta.set_role(Role(string_member(message, "role")))
      .set_refusal(refusal != nullptr && !is_copy(*refusal, false) ? as_text(refusal) : "")
      .set_message_extra(std::move(extra));
}

WireToolCall decode_tool_call(const JsonNode& wire) {
  WireToolCall call{integer_of(member(wire, "index")), {}};
  const JsonNode* id = member(wire, "id");
  call.piece.id = id != nullptr && id->is_number() ? json_of(*id) : string_member(wire, "id");
  call.piece.extra = other_members(wire, {"index", "id", "type", "function"});
  if (const std::string_view type = text_of(member(wire, "type"));
      !is_one_of(type, {"", "function"})) {
    call.piece.extra["type"] = type;
  }
  const JsonNode* function = member(wire, "function");
  if (function == nullptr) return call;
  if (!function->is_object()) throw_wrong_type("function", "an object");
  call.piece.name = string_member(*function, "name");
  call.piece.arguments = as_text(member(function, "arguments"));
  keep_nested(call.piece.extra, wire, "function", {"name", "arguments"});
  return call;
}

/// OpenRouter says `stop` or `tool_calls` even where the provider's own reason is bad news.
FinishReason reason_in(const JsonNode& choice) {
  FinishReason reason = values::read_finish_reason(string_member(choice, "finish_reason"));
  const std::string_view native = text_of(member(choice, "native_finish_reason"));
  if (!native.empty() && values::finish_class(native) != values::FinishClass::ordinary) {
    values::take_reason(reason, values::read_finish_reason(native));
  }
  return reason;
}

}  // namespace

ChoiceDelta decode_choice(const JsonNode& choice, const JsonNode* message) {
  ChoiceDelta delta;
  json::object extra = other_members(
      choice, {"index", "delta", "message", "logprobs", "finish_reason", "usage", "error"});
  if (message != nullptr) {
    read_said(*message, delta);
  } else {
    delta.set_content(text_of(member(choice, "text")));  // The shape of the older completions API.
  }
  extra.erase("text");  // Together mirrors the content there.
  if (const JsonNode* logprobs = member(choice, "logprobs"); logprobs && logprobs->is_object()) {
    delta.set_logprobs(decode_logprobs(*logprobs));
  }
  delta.set_finish_reason(reason_in(choice)).set_extra(std::move(extra));
  return delta;
}

std::vector<WireToolCall> decode_tool_calls(const JsonNode& message, const Limits& limits) {
  std::vector<WireToolCall> calls;
  const JsonNode* list = member(message, "tool_calls");
  if (list == nullptr) return calls;
  if (!list->is_array()) throw_wrong_type("tool_calls", "an array");
  if (list->get_array().size() > limits.tool_calls) {
    throw tool_calls_error(limits.tool_calls);
  }
  for (const JsonNode& item : list->get_array()) {
    if (item.is_null()) continue;
    if (!item.is_object()) throw_wrong_type("tool_calls", "an array of objects");
    calls.push_back(decode_tool_call(item));
  }
  return calls;
}

void throw_wrong_type(std::string_view name, std::string_view expected) {
  throw reply_error("the reply's \"" + std::string(name) + "\" is not " + std::string(expected));
}

}  // namespace cochat::wire::chat
