#include "wire/request/translation.hpp"

#include <algorithm>
#include <array>

#include "base/errors.hpp"
#include "base/json_access.hpp"
#include "values/content_part.hpp"
#include "values/source.hpp"
#include "wire/turn/turn.hpp"

namespace cochat::wire {
namespace {

using Rule = TranslationRule;

/// The terms that cochat's values are in.
constexpr Api own_terms = Api::chat_completions;

Treatment leave_out_only_text(const json::value& modalities, ChatRequest&) {
  return modalities == json::array(1, "text") ? Treatment::leave_out : Treatment::refuse;
}

/// For any target, after its own rules. The first row that fits counts.
constexpr std::array translation_table{
    Rule{Rule::member,
         "metadata client_metadata store include service_tier truncation verbosity user "
         "prompt_cache_key prompt_cache_retention cache_control context_management "
         "safety_identifier stream_options",
         Treatment::leave_out},
    Rule{Rule::member, "modalities", Treatment::refuse, {}, leave_out_only_text},
    Rule{Rule::member, "*.cache_control *.is_error", Treatment::leave_out},
    // The rest of an assistant's members are one provider's notes on its own answer.
    Rule{Rule::member, "assistant.audio assistant.function_call", Treatment::refuse},
    Rule{Rule::member, "assistant.*", Treatment::leave_out},
    // Mistral's and Databricks' reasoning.
    Rule{Rule::part, "thinking reasoning", Treatment::leave_out, Api::chat_completions},

    Rule{Rule::member, "tools text reasoning", Treatment::look_inside, Api::responses},
    Rule{Rule::member, "text.verbosity reasoning.* message.* tool_result.*", Treatment::leave_out,
         Api::responses},

    Rule{Rule::member, "tools output_config", Treatment::look_inside, Api::messages},
    Rule{Rule::member, "tool_result.status", Treatment::refuse, Api::messages},
    Rule{Rule::member, "tool_result.*", Treatment::leave_out, Api::messages},
};

bool fits_one_of(std::string_view name, std::string_view patterns) {
  const std::size_t dot = std::min(name.find('.'), name.size());
  while (!patterns.empty()) {
    const std::string_view pattern = patterns.substr(0, patterns.find(' '));
    if (pattern == name || (pattern.starts_with('*') && pattern.substr(1) == name.substr(dot)) ||
        (pattern.ends_with('*') && name.starts_with(pattern.substr(0, pattern.size() - 1)))) {
      return true;
    }
    patterns.remove_prefix(std::min(pattern.size() + 1, patterns.size()));
  }
  return false;
}

/// The type of a server tool may change with its version, and its name does not.
std::string_view name_of_tool(const json::value& tool) {
  const std::string_view type = text_of(member(&tool, "type"));
  const std::string_view name = text_of(member(&tool, "name"));
  return type.find_first_of("0123456789") != type.npos && !name.empty() ? name : type;
}

/// It says where the data of an image or document is, since that is what cochat cannot read.
std::string name_of_part(const ContentPart& part, Api from) {
  std::string type(text_of(member(part.attributes(), "type")));
  if (from == own_terms) return type;
  if (member(part.attributes(), "file_id") != nullptr && type == "input_image") type += ".file_id";
  const std::string_view source = text_of(member(member(part.attributes(), "source"), "type"));
  return source.empty() ? type : type.append(".").append(source);
}

/// Leaves `part` the members that chat completions has.
void make_plain(ContentPart& part) {
  json::object& members = detail::PartAccess::attributes(part);
  const std::string_view type = values::layout_of(part.kind()).type;
  json::object plain{{"type", type}};
  if (json::value* nested = members.if_contains(type)) plain[type] = std::move(*nested);
  if (type == "file" && !part.data().empty()) {  // OpenAI demands a name.
    const bool is_text = part.data().starts_with("data:text/");
    plain[type].get_object().emplace("filename", is_text ? "document.txt" : "document.pdf");
  }
  members = std::move(plain);
}

void make_plain(Message& message) {
  // Few servers but OpenAI's know this role, and those take the other too.
  if (message.role == Role::developer) message.role = Role::system;
  std::erase_if(message.parts, [&](const ContentPart& part) {
    return message.role == Role::system && part.data().starts_with("x-anthropic-billing-header");
  });
  // Many servers take only a string, above all for instructions and results.
  if (std::ranges::count(message.parts, ContentPart::Kind::text, &ContentPart::kind) ==
      std::ssize(message.parts)) {
    for (const ContentPart& part : std::exchange(message.parts, {})) {
      message.content.append(message.content.empty() ? "" : blank_line).append(part.data());
    }
  }
  for (ContentPart& part : message.parts) {
    if (part.kind() != ContentPart::Kind::other) make_plain(part);
  }
}

class Translation {
 public:
  Translation(ChatRequest& request, const Dialect& target, const RequestStyle& style)
      : request_(&request), target_(&target), style_(&style) {}

  void run() {
    const detail::Source* source = request_->source.get();
    const bool is_served = source != nullptr && source->is_served;
    if (target_->api != own_terms) check_settings(is_served ? source : nullptr);
    for (Message& message : request_->messages) translate(message);
    std::erase_if(request_->messages, [&](const Message& message) {
      return message.role == Role::system && message.content.empty() && message.parts.empty() &&
             is_foreign(message);
    });
    for (auto& [name, value] : std::exchange(request_->extra, {})) {
      const bool is_callers = is_served && source->as_read.extra.contains(name);
      if (is_callers ? keeps(Rule::member, name, source->api, value) : keeps_own(name, value)) {
        request_->extra[name] = std::move(value);
      }
    }
    if (is_served && source->api != target_->api) mend_tool_choice(source->api);
  }

  bool keeps_own(std::string_view name, const json::value& value) {
    if (target_->api == own_terms) return true;
    const auto is_chat_tool = [](const json::value& tool) { return member(&tool, "function"); };
    const bool is_chats = is_one_of(name, {"audio", "modalities", "response_format"}) ||
                          (name == "tools" && std::ranges::any_of(items_of(&value), is_chat_tool));
    return !is_dropped(name) && (!is_chats || keeps(Rule::member, name, own_terms, value));
  }

 private:
  /// The one look-up. Returns whether the target gets `name`, which is in the terms of `from`.
  bool keeps(Rule::Subject subject, std::string_view name, Api from,
             const json::value& value = nullptr) {
    if (from == target_->api) return true;
    const Rule rule = rule_for(subject, name, from);
    const Treatment treatment = rule.translate ? rule.translate(value, *request_) : rule.treatment;
    if (treatment == Treatment::refuse) refuse(name);
    if (treatment == Treatment::look_inside) {
      for (const json::value& tool : items_of(&value)) keeps(Rule::tool, name_of_tool(tool), from);
      if (const json::object* members = value.if_object()) look_up(*members, name, from);
    }
    return treatment == Treatment::keep;
  }

  Rule rule_for(Rule::Subject subject, std::string_view name, Api from) const {
    for (const std::span<const Rule> rules :
         {target_->rules, std::span<const Rule>(translation_table)}) {
      for (const Rule& rule : rules) {
        const bool applies = rule.subject == subject && rule.from.value_or(from) == from;
        if (applies && fits_one_of(name, rule.names)) return rule;
      }
    }
    return {subject, name, Treatment::refuse};
  }

  /// Returns the members of the object `owner` that are kept.
  json::object look_up(const json::object& members, std::string_view owner, Api from) {
    json::object kept;
    for (const auto& [name, value] : members) {
      const std::string path = std::string(owner).append(".").append(name);
      if (!value.is_null() && keeps(Rule::member, path, from, value)) kept[name] = value;
    }
    return kept;
  }

  bool is_dropped(std::string_view name) const {
    return std::ranges::count(style_->drop_unsupported, name) > 0;
  }

  void refuse(std::string_view name) {
    if (name == "stop" && !stop_name_.empty() && !is_dropped(name)) name = stop_name_;
    refuse_by_name(name, *target_, *style_);
    has_dropped_ = true;
  }

  /// The members that cochat models, and not every dialect has. An encoder ignores those it lacks.
  void check_settings(const detail::Source* callers) {
    const ChatRequest& request = *request_;
    if (callers != nullptr && member(callers->body(), "stop_sequences") != nullptr) {
      stop_name_ = "stop_sequences";
    }
    const auto check = [&](std::string_view name, bool is_set) {
      if (is_set) keeps(Rule::member, name, own_terms);
    };
    check("n", request.n.value_or(1) != 1);
    check("seed", request.seed.has_value());
    check("presence_penalty", request.presence_penalty.value_or(0) != 0);
    check("frequency_penalty", request.frequency_penalty.value_or(0) != 0);
    check("logit_bias", !request.logit_bias.empty());
    check("stop", !request.stop.empty());
    check("logprobs", request.logprobs == true);
    check("top_logprobs", request.top_logprobs > 0);
    check("json_object", request.response_format == ResponseFormat(ResponseFormat::json_object));
  }

  bool is_foreign(const Message& message) const {
    const Api from = message.source.api().value_or(own_terms);
    return from != own_terms && from != target_->api;
  }

  void translate(Message& message) {
    const Api from = message.source.api().value_or(own_terms);
    translate_turn(message, from);
    if (from == target_->api) return;
    if (message.role == Role::other || message.role == Role::none) refuse(message.role.name());
    std::erase_if(message.parts, [&](const ContentPart& part) {
      using enum ContentPart::Kind;
      return (part.kind() == other || part.kind() == audio) &&
             !keeps(Rule::part, name_of_part(part, from), from);
    });
    // Whatever else an assistant's message has, it has from a wrapper, as chat completions gave it.
    if (message.role != Role::assistant) {
      message.extra =
          look_up(message.extra, message.role == Role::tool ? "tool_result" : "message", from);
    } else if (target_->api != own_terms) {
      message.extra = look_up(message.extra, "assistant", own_terms);
    }
    for (const ToolCall& call : message.tool_calls) {
      const std::string_view type = text_of(member(call.extra, "type"));
      if (!is_one_of(type, {"", "function"})) keeps(Rule::tool, type, own_terms);
    }
    if (from != own_terms) make_plain(message);
  }

  /// A turn goes back only where it came from. Elsewhere, the items that a caller wrote are looked
  /// up, and a provider's own are left out with the reasoning that they stand for.
  void translate_turn(Message& message, Api from) {
    Turn& turn = message.turn;
    if (turn.items.empty()) return;
    if (style_->sends_turns && turn.api == target_->api &&
        (turn.host.empty() || turn.host == style_->host)) {
      std::erase_if(turn.items, [](const TurnItem& item) { return !item.is_finished; });
      return;
    }
    for (const TurnItem& item : turn.items) {
      if (is_opaque(item)) message.reasoning.clear();
      if (turn.api != from || item.kind == TurnItem::Kind::reasoning) continue;
      if (is_opaque(item)) keeps(Rule::item, text_of(member(item.native, "type")), from);
      if (member(item.native, "namespace") != nullptr) keeps(Rule::tool, "namespace", from);
    }
    turn = Turn();
  }

  /// The tools that a caller's choice is about may be gone.
  void mend_tool_choice(Api from) {
    std::optional<ToolChoice>& choice = request_->tool_choice;
    const std::vector<ToolDefinition>& tools = request_->tools;
    const ToolChoice::Mode mode = choice.value_or(ToolChoice()).mode;
    const bool demands_missing_tool =
        mode == ToolChoice::named
            ? std::ranges::count(tools, choice->name, &ToolDefinition::name) == 0
            : mode == ToolChoice::required && tools.empty();
    if (has_dropped_ && demands_missing_tool && !keeps(Rule::member, "tool_choice", from)) {
      choice.reset();
    }
    if (!tools.empty()) return;
    request_->parallel_tool_calls.reset();  // OpenAI refuses these without tools.
    if (mode <= ToolChoice::none) choice.reset();
  }

  ChatRequest* request_;
  const Dialect* target_;
  const RequestStyle* style_;
  std::string_view stop_name_;  // If the caller has another for it.
  bool has_dropped_ = false;
};

}  // namespace

void translate(ChatRequest& request, const Dialect& target, const RequestStyle& style) {
  Translation(request, target, style).run();
}

bool sends_own_member(std::string_view name, const json::value& value, const Dialect& target,
                      const RequestStyle& style) {
  ChatRequest none;
  return Translation(none, target, style).keeps_own(name, value);
}

void refuse_by_name(std::string_view name, const Dialect& target, const RequestStyle& style) {
  for (const std::string& dropped : style.drop_unsupported) {
    if (dropped == name || dropped == name.substr(name.find('.') + 1)) return;
  }
  throw param_error(excerpt(name),
                    "the dialect \"" + std::string(target.name) + "\" cannot express \"" +
                        excerpt(name) +
                        "\": leave it out, or name it in ClientConfig::drop_unsupported or --drop");
}

}  // namespace cochat::wire
