#pragma once

#include <map>
#include <string>
#include <vector>

#include "wire/dialect.hpp"
#include "wire/reply/answer_mender.hpp"

namespace cochat::wire {

/// Leaves in a request only what its target can send. Whatever is in another dialect's terms is
/// looked up by name, and translated, left out or refused with an `Error` of kind
/// `invalid_request`. The terms of a value that has no source are those of chat completions.
class Translation {
 public:
  Translation(ChatRequest& request, const Dialect& target, const RequestStyle& style);

  void run();
  /// The caller's token limit as it is sent, if it was meant for another dialect or model.
  std::optional<int> translated_limit() const noexcept { return translated_limit_; }
  std::vector<std::string> take_dropped() noexcept { return std::move(dropped_); }

  /// Whether a member of the program's own, in `extra` or `extra_body`, is sent. It is in the
  /// target's terms, unless only chat completions has it.
  bool keeps_own(std::string_view name, const json::value& value);

  // The rest is for the functions of rules.

  ChatRequest& request() noexcept { return *request_; }
  const Dialect& target() const noexcept { return *target_; }
  AnswerMends& mends() noexcept { return mends_; }
  /// Whether a caller wrote the request, and not the program.
  bool is_served() const noexcept { return callers_ != nullptr; }
  /// The message that a part, an item or a message's member is of.
  Message& message() noexcept { return *message_; }
  /// Whether a user's message or a result comes after that one.
  bool has_later_input() const noexcept { return message_ < last_input_; }
  /// Adds a message after that one.
  void add_result(Message result) { results_.push_back(std::move(result)); }
  /// Offers a function, unless one of its name is offered.
  void add_tool(ToolDefinition tool, OwnTool::Kind kind);
  /// What the function of this name stands for.
  OwnTool::Kind kind_of_tool(const std::string& name) const;
  /// Sets the effort, unless the request has one. "none" outranks other suggestions, and an empty
  /// one only turns thinking on.
  void suggest_effort(std::string_view effort);
  /// Sets the effort from here on, unless it is empty or the program has chosen one.
  void change_effort(std::string_view effort);

  /// The one look-up. Returns whether the target gets `name` as it is.
  bool keeps(TranslationRule::Subject subject, std::string_view name,
             const json::value& value = nullptr);
  /// Looks up the members of the object `owner`, and returns those that are kept.
  json::object look_up(const json::object& members, std::string_view owner);
  void leave_out(std::string_view name);

 private:
  TranslationRule rule_for(TranslationRule::Subject subject, std::string_view name) const;
  void refuse(std::string_view name);
  void translate_messages();
  void translate(Message& message);
  void translate_turn(Message& message);
  void translate_parts(Message& message);
  void translate_calls(Message& message);
  void tell_of_failure(Message& result);
  void translate_members();
  void check_settings();
  void fit_limit();
  void divide_stop();
  void settle_tools();

  ChatRequest* request_;
  const Dialect* target_;
  const RequestStyle* style_;
  const detail::Source* callers_;  // The request's source, if it is served.
  Api from_;                       // Whose terms the next look-up is in.
  Message* message_ = nullptr;
  const Message* last_input_ = nullptr;
  std::vector<Message> results_;
  std::map<std::string, OwnTool::Kind> tool_kinds_;
  std::vector<std::string> optional_tools_;
  std::vector<std::string> dropped_;
  AnswerMends mends_;
  std::optional<int> translated_limit_;
  bool has_callers_effort_;
  bool asks_to_think_ = false;
  bool has_lost_tools_ = false;
};

/// Whether a member of `extra_body` is sent, as `keeps_own()` says. It is never translated.
bool sends_default(std::string_view name, const json::value& value, const Dialect& target,
                   const RequestStyle& style);

/// Refuses `name`, unless the style says to drop it.
void refuse_by_name(std::string_view name, const Dialect& target, const RequestStyle& style);

}  // namespace cochat::wire
