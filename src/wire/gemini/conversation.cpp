#include <algorithm>
#include <map>

#include "base/errors.hpp"
#include "base/ids.hpp"
#include "base/json_access.hpp"
#include "values/content_part.hpp"
#include "values/roles.hpp"
#include "wire/gemini/dialect.hpp"
#include "wire/gemini/part_encoder.hpp"
#include "wire/request/settings.hpp"
#include "wire/turn/turn.hpp"

namespace cochat::wire::gemini {
namespace {

/// The message's content and the texts of its parts, as one.
std::string_view whole_text(const Message& message, std::string& buffer) {
  if (message.parts.empty()) return message.content;
  buffer = message.content;
  for (const ContentPart& part : message.parts) add_paragraph(buffer, text_in(part));
  return buffer;
}

bool has_media(const Message& message) {
  return std::ranges::any_of(message.parts, values::is_media);
}

bool says_anything(const Message& message) {
  std::string buffer;
  return has_media(message) || !whole_text(message, buffer).empty() ||
         !message.tool_calls.empty() || !message.refusal.empty();
}

void add_identity(JsonWriter& object, const ToolCall& call) {
  if (!call.id.starts_with(made_up_call_prefix)) object.add_text("id", call.id);
  object.add("name", call.name);
}

/// Writes contents. Neighbouring parts of one role share one, and none is empty.
class ContentsWriter {
 public:
  explicit ContentsWriter(std::string& out) : out_(&out) {}

  void add(const Message& message) {
    if (message.role == Role::tool) return note_result(message);
    if (message.role == Role::assistant) {
      if (!results_.empty()) end_step();
      return add_turn(message);
    }
    end_step();
    add_text("user", message.content);
    add_parts("user", message);
  }

  void close() {
    end_step();
    end_content();
  }

 private:
  /// Starts a part, which the caller appends to the result.
  std::string& next_part(std::string_view role) {
    if (role == role_) return *out_ += ',';
    end_content();
    role_ = role;
    if (std::exchange(has_content_, true)) *out_ += ',';
    return out_->append(R"({"role":")").append(role).append(R"(","parts":[)");
  }

  void end_content() {
    if (!std::exchange(role_, "").empty()) *out_ += "]}";
  }

  void add_text(std::string_view role, std::string_view text,
                const json::object* others = nullptr) {
    if (text.empty()) return;
    JsonWriter part(next_part(role), others);
    part.add("text", text);
    part.close();
  }

  void add_parts(std::string_view role, const Message& message) {
    for (const ContentPart& part : message.parts) {
      values::is_media(part) ? append_media(next_part(role), part) : add_text(role, text_in(part));
    }
  }

  void add_turn(const Message& message) {
    std::map<std::string, std::string, std::less<>> signatures;  // By the id of the call.
    for (const SentItem& item : turn_to_send(message).items) {
      if (item.text) {
        add_text("model", *item.text, &item.members);
        if (!item.has_rest) continue;
        add_parts("model", message);
        add_text("model", message.refusal);
      } else if (item.call != nullptr) {
        add_call(*item.call, item.members, std::exchange(signatures[item.call->id], {}));
      } else if (const json::value* id = member(item.members, signed_call_member)) {
        signatures[std::string(text_of(id))] = text_of(member(item.members, signature_member));
      } else if (!item.members.empty()) {
        append_json_object(next_part("model"), item.members);
      }
    }
  }

  void add_call(const ToolCall& call, const json::object& others, std::string_view signature) {
    JsonWriter part(next_part("model"), &others);
    JsonWriter function = part.open("functionCall");
    add_identity(function, call);
    if (const std::optional<std::string_view> arguments = arguments_as_object(call.arguments)) {
      if (function.key("args")) *out_ += *arguments;
    } else {
      function.add("args", json::object{{invalid_arguments, call.arguments}});
    }
    function.close();
    part.add_text(signature_member,
                  signature.empty() && calls_.empty() ? stand_in_signature : signature);
    part.close();
    unanswered_.emplace(call.id, calls_.size());
    calls_.push_back(&call);
  }

  void note_result(const Message& result) {
    const auto call = unanswered_.lower_bound(result.tool_call_id);
    if (call == unanswered_.end() || call->first != result.tool_call_id) {
      throw request_error("the result of the tool call \"" + excerpt(result.tool_call_id) +
                          "\" follows no such call, or repeats its result");
    }
    results_[call->second] = &result;
    unanswered_.erase(call);
  }

  /// The results have a content to themselves, in the order of the calls.
  void end_step() {
    for (const auto& [number, result] : results_) add_result(*calls_[number], *result);
    if (!results_.empty()) end_content();
    for (const auto& [number, result] : results_) {
      if (!has_media(*result)) continue;
      add_text("user", "From the result of " + calls_[number]->name + ':');
      for (const ContentPart& part : result->parts) {
        if (values::is_media(part)) append_media(next_part("user"), part);
      }
    }
    results_.clear();
    calls_.clear();
    unanswered_.clear();
  }

  /// The text is never parsed, since Gemini would follow a "$ref" in it.
  void add_result(const ToolCall& call, const Message& result) {
    std::string buffer;
    JsonWriter part(next_part("user"));
    JsonWriter function = part.open("functionResponse");
    add_identity(function, call);
    JsonWriter response = function.open("response");
    response.add(result.is_error ? "error" : "output", whole_text(result, buffer));
    response.close();
    function.close();
    part.close();
  }

  std::string* out_;
  std::string_view role_;  // That of the open content.
  bool has_content_ = false;
  // The calls of the current step, and by their numbers the rest.
  std::vector<const ToolCall*> calls_;
  std::multimap<std::string_view, std::size_t> unanswered_;
  std::map<std::size_t, const Message*> results_;
};

}  // namespace

void add_conversation(JsonWriter& body, std::string& out, std::span<const Message> messages) {
  // Instructions can only be text, and Gemini demands something besides them.
  const auto is_at_head = [](const Message& message) {
    return (values::is_instruction(message) && !has_media(message)) ||
           (message.role == Role::user && !says_anything(message));
  };
  auto rest = std::ranges::find_if_not(messages, is_at_head);
  if (std::none_of(rest, messages.end(), says_anything)) rest = messages.begin();
  if (std::any_of(messages.begin(), rest, says_anything) &&
      !body.is_replaced("systemInstruction")) {
    JsonWriter instruction = body.open("systemInstruction");
    JsonArrayWriter parts = instruction.open_array("parts");
    for (const Message& message : std::span(messages.begin(), rest)) {
      if (!says_anything(message)) continue;
      std::string buffer;
      JsonWriter part = parts.open();
      part.add("text", whole_text(message, buffer));
      part.close();
    }
    parts.close();
    instruction.close();
  }
  if (!body.key("contents")) return;
  ContentsWriter contents(out += '[');
  for (const Message& message : std::span(rest, messages.end())) contents.add(message);
  contents.close();
  out += ']';
}

}  // namespace cochat::wire::gemini
