#include "wire/request/translation.hpp"

#include <algorithm>
#include <numeric>

#include "base/errors.hpp"
#include "base/json_access.hpp"
#include "values/source.hpp"
#include "wire/request/message_forms.hpp"
#include "wire/request/part_forms.hpp"
#include "wire/request/settings.hpp"
#include "wire/request/tool_forms.hpp"
#include "wire/turn/turn.hpp"

namespace cochat::wire {
namespace {

using Rule = TranslationRule;

/// The terms that cochat's values are in.
constexpr Api own_terms = Api::chat_completions;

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

/// It says where the data of an image or document is, since that is what cochat cannot read.
std::string name_of_part(const ContentPart& part, Api from) {
  std::string type(text_of(member(part.attributes(), "type")));
  if (from == own_terms) return type;
  if (member(part.attributes(), "file_id") != nullptr && type == "input_image") type += ".file_id";
  const std::string_view source = text_of(member(member(part.attributes(), "source"), "type"));
  return source.empty() ? type : type.append(".").append(source);
}

/// For an item that has no type.
std::string_view name_of_kind(TurnItem::Kind kind) {
  if (kind == TurnItem::Kind::reasoning) return "reasoning";
  if (kind == TurnItem::Kind::media) return "media";
  return kind == TurnItem::Kind::other ? "part" : "server_tool";
}

Error cannot_express(std::string_view name, const Dialect& target, std::string_view advice) {
  return param_error(excerpt(name), "the dialect \"" + std::string(target.name) +
                                        "\" cannot express \"" + excerpt(name) +
                                        "\": " + std::string(advice));
}

bool is_silent(const Message& message) {
  return (message.role == Role::system || message.role == Role::assistant) &&
         message.content.empty() && message.parts.empty() && message.tool_calls.empty() &&
         message.refusal.empty() && message.reasoning.empty() && message.turn.items.empty();
}

}  // namespace

Translation::Translation(ChatRequest& request, const Dialect& target, const RequestStyle& style)
    : request_(&request),
      target_(&target),
      style_(&style),
      callers_(request.source.get()),
      from_(own_terms) {
  if (callers_ != nullptr && !callers_->is_served) callers_ = nullptr;
  has_callers_effort_ =
      !is_served() || request.reasoning_effort == callers_->as_read.reasoning_effort;
}

void Translation::run() {
  const bool is_foreign = (is_served() ? callers_->api : own_terms) != target_->api;
  translate_messages();
  translate_members();
  if (asks_to_think_) suggest_effort("medium");
  from_ = own_terms;
  if (target_->api != own_terms) check_settings();
  // After a move, a program's own request looks like that of a caller of chat completions.
  const bool is_translated = is_foreign && is_served() &&
                             !(style_->changes.moves_to_responses && callers_->api == own_terms);
  const bool is_renamed = is_served() && !is_one_of(callers_->as_read.model, {"", request_->model});
  if (is_translated || is_renamed) fit_limit();
  if (!is_foreign) return;

  if (is_translated && style_->changes.omits_effort &&
      !std::exchange(request_->reasoning_effort, {}).empty()) {
    leave_out("reasoning_effort");
  }
  if (auto& format = request_->response_format;
      format && format->type == ResponseFormat::json_schema && format->name.empty())
    format->name = "response";
  if (is_served()) settle_tools();
  fit_tools(*this);
  move_results_to_calls(request_->messages);
  divide_stop();
}

bool Translation::keeps(Rule::Subject subject, std::string_view name, const json::value& value) {
  if (from_ == target_->api) return true;
  const Rule rule = rule_for(subject, name);
  const bool has_no_effect = subject == Rule::member && !value.is_null() && is_off(value);
  if (rule.names.empty() && has_no_effect) return false;
  const Treatment treatment = rule.translate ? rule.translate(value, *this) : rule.treatment;
  if (treatment == Treatment::refuse) refuse(name);
  if (treatment == Treatment::needed) {
    throw cannot_express(name, *target_,
                         "the caller would be left without a tool that it runs, so offer that as a "
                         "function");
  }
  if (treatment == Treatment::leave_out && !has_no_effect) leave_out(name);
  if (treatment == Treatment::optional && std::ranges::count(optional_tools_, name) == 0 &&
      optional_tools_.size() < 64)
    optional_tools_.emplace_back(name);
  if (treatment == Treatment::look_inside) {
    value.is_object() ? (void)look_up(value.get_object(), name) : refuse(name);
  }
  has_lost_tools_ = has_lost_tools_ || (subject == Rule::tool && treatment != Treatment::keep &&
                                        treatment != Treatment::translated);
  return treatment == Treatment::keep;
}

bool Translation::keeps_own(std::string_view name, const json::value& value) {
  if (target_->api == own_terms) return true;
  if (style_->drops(name)) {
    leave_out(name);
    return false;
  }
  const auto is_chat_tool = [](const json::value& tool) { return member(&tool, "function"); };
  const bool is_chats = is_one_of(name, {"audio", "modalities", "response_format"}) ||
                        (name == "tools" && std::ranges::any_of(items_of(&value), is_chat_tool));
  from_ = own_terms;
  return !is_chats || keeps(Rule::member, name, value);
}

/// One that is not known has no names.
Rule Translation::rule_for(Rule::Subject subject, std::string_view name) const {
  for (const std::span<const Rule> rules : {target_->rules, common_rules()}) {
    for (const Rule& rule : rules) {
      const bool applies = rule.subject == subject && rule.from.value_or(from_) == from_;
      if (applies && fits_one_of(name, rule.names)) return rule;
    }
  }
  return {subject, "", Treatment::refuse};
}

json::object Translation::look_up(const json::object& members, std::string_view owner) {
  json::object kept;
  for (const auto& [name, value] : members) {
    const std::string path = std::string(owner).append(".").append(name);
    if (!value.is_null() && keeps(Rule::member, path, value)) kept[name] = value;
  }
  return kept;
}

void Translation::leave_out(std::string_view name) {
  constexpr std::size_t most = 64;  // Of names, and of their bytes. Callers choose them.
  if (dropped_.size() == most || std::ranges::count(dropped_, name) > 0) return;
  if (std::string shown = excerpt(name, most); std::ranges::count(dropped_, shown) == 0)
    dropped_.push_back(std::move(shown));
}

void Translation::refuse(std::string_view name) {
  refuse_by_name(name, *target_, *style_);
  leave_out(name);
}

void Translation::add_tool(ToolDefinition tool, OwnTool::Kind kind) {
  if (tool_kinds_.empty()) {
    for (const ToolDefinition& each : request_->tools) tool_kinds_[each.name] = OwnTool::function;
  }
  if (tool_kinds_.emplace(tool.name, kind).second) request_->tools.push_back(std::move(tool));
}

OwnTool::Kind Translation::kind_of_tool(const std::string& name) const {
  const auto known = tool_kinds_.find(name);
  return known != tool_kinds_.end() ? known->second : OwnTool::function;
}

void Translation::change_effort(std::string_view effort) {
  if (has_callers_effort_ && !effort.empty()) request_->reasoning_effort = effort;
}

void Translation::suggest_effort(std::string_view effort) {
  asks_to_think_ = asks_to_think_ || effort.empty();
  const bool has_own = is_served() && !callers_->as_read.reasoning_effort.empty();
  if (request_->reasoning_effort.empty() || (effort == "none" && !has_own))
    request_->reasoning_effort = effort;
}

void Translation::translate_messages() {
  std::vector<Message>& messages = request_->messages;
  if (target_->api != own_terms) renew_function_calls(messages);
  last_input_ = messages.data();
  for (const Message& message : messages) {
    if (message.role == Role::user || message.role == Role::tool) last_input_ = &message;
  }
  std::vector<std::pair<std::size_t, std::vector<Message>>> added;
  for (Message& message : messages) {
    translate(message);
    if (!results_.empty())
      added.emplace_back(&message - messages.data(), std::exchange(results_, {}));
  }
  if (!added.empty()) {
    std::vector<Message> before = std::exchange(messages, {});
    auto next = added.begin();
    for (std::size_t i = 0; i < before.size(); ++i) {
      messages.push_back(std::move(before[i]));
      if (next != added.end() && next->first == i)
        std::ranges::move((next++)->second, std::back_inserter(messages));
    }
  }
  std::erase_if(messages, [&](const Message& message) {
    const Api from = message.source.api().value_or(own_terms);
    return from != own_terms && from != target_->api && is_silent(message);
  });
}

void Translation::translate(Message& message) {
  const Api from = from_ = message.source.api().value_or(own_terms);
  message_ = &message;
  translate_turn(message);
  if (from != target_->api) {
    if (message.role == Role::other || message.role == Role::none) refuse(message.role.name());
    if (!message.name.empty()) leave_out("message.name");
    translate_parts(message);
    if (message.role != Role::assistant) {
      message.extra =
          look_up(message.extra, message.role == Role::tool ? "tool_result" : "message");
    }
    // Whatever else an assistant's message has, it has from a wrapper, as chat completions gave it.
    from_ = own_terms;
    if (message.role == Role::assistant && target_->api != own_terms) {
      message.extra = look_up(message.extra, "assistant");
      if (!message.reasoning.empty() && message.turn.items.empty()) leave_out("reasoning");
    }
    from_ = from;
    translate_calls(message);
    if (from != own_terms) make_plain(message);
  }
  if (message.is_error) tell_of_failure(message);
}

/// A turn goes back only where it came from. Elsewhere, the items that a caller wrote are looked
/// up, and a provider's own are left out with the reasoning that they stand for.
void Translation::translate_turn(Message& message) {
  Turn& turn = message.turn;
  if (turn.items.empty()) return;
  if (style_->sends_turns && turn.api == target_->api &&
      (turn.host.empty() || turn.host == style_->host)) {
    std::erase_if(turn.items, [](const TurnItem& item) { return !item.is_finished; });
    return;
  }
  const bool is_callers = turn.api == from_ && from_ != target_->api;
  const Turn left = std::exchange(turn, {});
  std::string summaries;
  for (const TurnItem& item : left.items) {
    if (member(item.native, "namespace") != nullptr) leave_out("namespace");
    if (!is_opaque(item)) continue;
    message.reasoning.clear();
    // Servers refuse an answer that says nothing.
    if (item.kind == TurnItem::Kind::media && message.content.empty())
      message.content = '[' + item.name + ']';
    const std::string_view type = text_of(member(item.native, "type"));
    const std::string_view summary =
        item.kind == TurnItem::Kind::summary ? text_of(member(item.native, "content")) : "";
    const bool was_run =
        item.kind == TurnItem::Kind::server_call || item.kind == TurnItem::Kind::server_result;
    if (!summary.empty()) {
      summaries.append(summary).append(blank_line);
    } else if (!is_callers || item.kind == TurnItem::Kind::reasoning ||
               (was_run && rule_for(Rule::item, type).names.empty())) {
      leave_out(type.empty() ? name_of_kind(item.kind) : type);
    } else {
      keeps(Rule::item, type, item.native);
    }
  }
  if (!summaries.empty())
    message.content.insert(0, message.content.empty() ? trimmed(summaries) : summaries);
}

void Translation::translate_parts(Message& message) {
  using enum ContentPart::Kind;
  for (ContentPart& part : std::exchange(message.parts, {})) {
    const json::value* id = part.kind() == file && part.data().empty()
                                ? member(member(part.attributes(), "file"), "file_id")
                                : nullptr;
    if (part.kind() == other || part.kind() == audio) {
      if (keeps(Rule::part, name_of_part(part, from_), part.attributes()))
        message.parts.push_back(std::move(part));
    } else if (part.kind() != text &&
               (part.data().starts_with("data:audio/") || part.data().starts_with("data:video/"))) {
      if (keeps(Rule::part, part.data().substr(5, 5))) message.parts.push_back(std::move(part));
    } else if (id == nullptr || keeps(Rule::part, "file_id", *id)) {
      add_known_part(std::move(part), from_ == own_terms, *this);
    }
  }
}

void Translation::translate_calls(Message& message) {
  for (ToolCall& call : message.tool_calls) {
    const std::string_view type = text_of(member(call.extra, "type"));
    if (is_one_of(type, {"", "function"}) || !keeps(Rule::tool, type)) make_function_call(call);
  }
}

/// Models act on a failure, so where there is no flag for it the text says so.
void Translation::tell_of_failure(Message& result) {
  const detail::Source* source = result.source.get();
  from_ = own_terms;
  if (source != nullptr && source->is_served && source->api == target_->api) return;
  if (rule_for(Rule::member, "tool_result.is_error").treatment == Treatment::keep) return;
  result.is_error = false;
  if (!equal_in_any_case(result.content.substr(0, 6), "error:")) {
    result.content.insert(0, result.content.empty() ? "The tool failed." : "The tool failed: ");
  }
}

void Translation::translate_members() {
  json::object members = std::exchange(request_->extra, {});
  for (const bool is_list : {true, false}) {  // A choice among tools comes after them.
    for (auto& [name, value] : members) {
      if (is_list != is_one_of(name, {"tools", "functions"})) continue;
      const bool is_callers = is_served() && callers_->as_read.extra.contains(name);
      if (is_callers) from_ = callers_->api;
      if (is_callers ? keeps(Rule::member, name, value) : keeps_own(name, value))
        request_->extra[name] = std::move(value);
    }
  }
}

/// The members that cochat models, and not every dialect has. An encoder ignores those it lacks.
void Translation::check_settings() {
  const ChatRequest& request = *request_;
  const auto check = [&](std::string_view name, bool is_set) {
    if (is_set) keeps(Rule::member, name);
  };
  const bool has_own_format = is_served() && callers_->api == target_->api &&
                              request.response_format == callers_->as_read.response_format;
  const ResponseFormat::Type format = request.response_format && !has_own_format
                                          ? request.response_format->type
                                          : ResponseFormat::text;
  check("n", request.n.value_or(1) != 1);
  check("seed", request.seed.has_value());
  check("presence_penalty", request.presence_penalty.value_or(0) != 0);
  check("frequency_penalty", request.frequency_penalty.value_or(0) != 0);
  check("logit_bias", !request.logit_bias.empty());
  check("logprobs", request.logprobs == true);
  check("top_logprobs", request.top_logprobs > 0);
  if (format != ResponseFormat::text) keeps(Rule::format, response_format_types.at(format));
  // A program may add them to a caller's request in a dialect that has none.
  if (is_served() && callers_->api == target_->api && target_->takes_stop == nullptr) divide_stop();
}

void Translation::fit_limit() {
  std::optional<int>& limit = request_->max_tokens;
  if (limit >= style_->changes.refused_tokens) limit = style_->changes.most_tokens;
  translated_limit_ = limit;
}

/// The server gets the stop texts that it takes. If that is not all, cochat looks for all.
void Translation::divide_stop() {
  constexpr std::size_t max_bytes = 4096;  // Each chunk is searched for them.
  std::vector<std::string> all = std::exchange(request_->stop, {});
  std::erase(all, "");
  std::size_t bytes = 0;
  for (const std::string& text : all) {
    bytes += text.size();
    if (target_->takes_stop != nullptr && target_->takes_stop(text, request_->stop.size()))
      request_->stop.push_back(text);
  }
  if (request_->stop.size() == all.size()) return;
  if (bytes > max_bytes)
    return refuse(is_served() && callers_->api == Api::messages ? "stop_sequences" : "stop");
  mends_.stop = std::move(all);
  mends_.input_tokens = values::estimate_input_tokens(*request_);
}

/// The tools that a caller's choice is about may be gone.
void Translation::settle_tools() {
  std::optional<ToolChoice>& choice = request_->tool_choice;
  const std::vector<ToolDefinition>& tools = request_->tools;
  const ToolChoice::Mode mode = choice.value_or(ToolChoice()).mode;
  const bool has_none = tools.empty() && !request_->extra.contains("tools");
  for (const std::string& name : optional_tools_) {
    has_none || (mode == ToolChoice::named && choice->name == name) ? refuse(name)
                                                                    : leave_out(name);
  }
  const bool demands_missing_tool =
      mode == ToolChoice::named
          ? std::ranges::count(tools, choice->name, &ToolDefinition::name) == 0
          : mode == ToolChoice::required && has_none;
  if (has_lost_tools_ && demands_missing_tool) {
    refuse("tool_choice");
    choice.reset();
  }
  if (!has_none) return;
  request_->parallel_tool_calls.reset();  // OpenAI refuses these without tools.
  if (mode <= ToolChoice::none) choice.reset();
}

bool sends_default(std::string_view name, const json::value& value, const Dialect& target,
                   const RequestStyle& style) {
  ChatRequest made;
  const bool is_kept = Translation(made, target, style).keeps_own(name, value);
  if (made != ChatRequest()) refuse_by_name(name, target, style);
  return is_kept;
}

void refuse_by_name(std::string_view name, const Dialect& target, const RequestStyle& style) {
  if (style.drops(name) || style.drops(name.substr(name.find('.') + 1))) return;
  throw cannot_express(name, target,
                       "leave it out, or name it in ClientConfig::drop_unsupported or --drop");
}

}  // namespace cochat::wire
