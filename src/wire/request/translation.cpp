#include "wire/request/translation.hpp"

#include <cochat/error.hpp>

#include "base/json_access.hpp"
#include "wire/turn/turn.hpp"

namespace cochat::wire {
namespace {

void merge_extra(json::value& held, const json::value& extra, bool replaces) {
  if (held.is_object() && extra.is_object()) {
    for (const auto& [name, value] : extra.get_object()) {
      if (replaces || !held.get_object().contains(name)) held.get_object()[name] = value;
    }
  } else if (held.is_array() && extra.is_array()) {
    json::array& items = held.get_array();
    const std::ptrdiff_t own = std::ssize(items);
    for (const json::value& item : extra.get_array()) {
      if (std::count(items.begin(), items.begin() + own, item) == 0) items.push_back(item);
    }
  } else if (replaces) {
    held = extra;
  }
}

}  // namespace

json::object Unsupported::with_own_members(const Message& message, json::object members) const {
  if (!is_native()) return members;
  for (const auto& [name, value] : other_members(message.extra, {"cache_control"})) {
    members.emplace(name, value);
  }
  return members;
}

void Unsupported::refuse(std::string_view name, bool is_set) const {
  if (!is_set || is_dropped(name)) return;
  if (name == "stop" && written_in_ == messages_format) name = "stop_sequences";
  if (is_dropped(name)) return;
  ErrorDetails details;
  details.param = excerpt(name);
  throw Error(ErrorKind::invalid_request,
              "the dialect \"" + std::string(format_) + "\" cannot express \"" + details.param +
                  "\": leave it out, or name it in ClientConfig::drop_unsupported or --drop",
              details);
}

void Unsupported::check(const ChatRequest& request) const {
  refuse("n", request.n.value_or(1) != 1);
  refuse("seed", request.seed.has_value());
  refuse("presence_penalty", request.presence_penalty.value_or(0) != 0);
  refuse("frequency_penalty", request.frequency_penalty.value_or(0) != 0);
  refuse("logit_bias", !request.logit_bias.empty());
  for (const Message& message : request.messages) check(message);
}

void Unsupported::check_extra(std::string_view name, const json::value& value) const {
  const auto is_chat_tool = [](const json::value& tool) {
    return member(&tool, "function") != nullptr;
  };
  refuse(name, is_one_of(name, {"audio", "modalities", "response_format"}) ||
                   (name == "tools" && std::ranges::any_of(items_of(&value), is_chat_tool)));
}

bool Unsupported::is_dropped(std::string_view name) const {
  return std::ranges::find(*dropped_, name) != dropped_->end();
}

void Unsupported::check(const Message& message) const {
  refuse(message.role.name(), message.role == Role::other || message.role == Role::none);
  if (is_native() && message.role != Role::assistant) return;
  for (const auto& [name, value] : message.extra) {
    if (value.is_null() || is_one_of(name, {"cache_control", "is_error"})) continue;
    // The rest of an assistant's members are one provider's notes on its own answer.
    refuse(name, message.role != Role::assistant || is_one_of(name, {"audio", "function_call"}));
  }
  for (const ToolCall& call : message.tool_calls) {
    const std::string_view type = text_of(member(call.extra, "type"));
    refuse(type, !is_one_of(type, {"", "function"}));
  }
}

bool is_foreign_reasoning(const ContentPart& part) {
  // Mistral's thinking is a list of parts, and Databricks' is called reasoning.
  return text_of(member(part.attributes(), "type")) == "reasoning" ||
         !items_of(member(part.attributes(), "thinking")).empty();
}

json::object take_schema(ToolDefinition& tool) {
  json::object schema = std::move(tool.parameters).value_or(json::object());
  if (!schema.empty()) return schema;
  schema = {{"type", "object"}, {"properties", json::object()}};
  if (tool.strict == true) schema["additionalProperties"] = false;
  return schema;
}

void add_extras(json::object& members, const json::object& extra, const RequestStyle& style,
                const Unsupported& unsupported, Names merged) {
  for (const json::object* layer : {&extra, &style.extra_body}) {
    const bool replaces = layer == &extra;
    for (const auto& [name, value] : *layer) {
      const bool is_dropped =
          !(replaces && unsupported.is_native()) && unsupported.is_dropped(name);
      if (is_dropped || (name == "modalities" && value == json::array(1, "text"))) continue;
      unsupported.check_extra(name, value);
      const auto [held, is_new] = members.emplace(name, value);
      if (is_new) continue;
      if (is_one_of(name, merged)) {
        merge_extra(held->value(), value, replaces);
      } else if (replaces) {
        held->value() = value;
      }
    }
  }
}

}  // namespace cochat::wire
