#include "backends/http/adaptations.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "wire/errors/errors.hpp"

namespace cochat::backends {
namespace {

// A refusal's `words` are its message, param and code, in lower case.

/// Whether `words` have one of `names`, and not as a part of a longer name.
bool mentions(std::string_view words, Names names) {
  const auto is_in_name = [&](std::size_t at) {
    return at < words.size() && (is_letter_or_digit(words[at]) || words[at] == '_');
  };
  for (const std::string_view name : names) {
    for (std::size_t at = words.find(name); at != words.npos; at = words.find(name, at + 1)) {
      if (!is_in_name(at - 1) && !is_in_name(at + name.size())) return true;
    }
  }
  return false;
}

bool rejects(std::string_view words, Names names) {
  return mentions(words, names) &&
         contains_any(words, {"unsupported", "not support", "n't support", "not currently support",
                              "no longer support", "not allow", "not permit", "not accept",
                              "not implemented", "unknown", "unrecognized", "unexpected",
                              "extra_forbidden", "extra input", "extra param", "extraneous"});
}

/// A limit that is too high is the caller's error. Under the other name it might be ignored.
bool rejects_limit_name(std::string_view words, std::string_view name) {
  return rejects(words, {name}) &&
         !contains_any(words, {"unsupported value", "unsupported_value", "too large", "too high",
                               "too small", "at most", "at least", " than ", "exceed", "above",
                               " over ", "range", "between", "up to", ">"});
}

bool rejects_reasoning(std::string_view words) {
  // A request's own `reasoning` is a setting, and no matter of spelling.
  return rejects(words,
                 {"reasoning_content", "reasoning_text", "reasoning_details", "thinking_blocks"}) ||
         (rejects(words, {"reasoning"}) && mentions(words, {"messages", "message", "assistant"}));
}

bool may_reject_cache_marks(std::string_view words) {
  return contains_any(
      words, {"cache_control", "additional propert", "additionalpropert", "extra input",
              "extra field", "extra_forbidden", "unknown field", "unknown propert", "unknown key",
              "unrecognized key", "unexpected field", "unexpected propert", "match any variant"});
}

constexpr std::array adapt_rules{
    // It comes first, since its refusal also says what chat completions does not support.
    AdaptRule{
        "dialect",
        [](std::string_view words) { return contains_any(words, {"/responses", "responses api"}); },
        [](Adaptations& next) { next.moves_to_responses = true; }, "to /responses"},
    AdaptRule{"token limit",
              [](std::string_view words) { return rejects_limit_name(words, "max_tokens"); },
              [](Adaptations& next) { next.token_limit_member = "max_completion_tokens"; },
              "with max_completion_tokens"},
    AdaptRule{
        "token limit",
        [](std::string_view words) { return rejects_limit_name(words, "max_completion_tokens"); },
        [](Adaptations& next) { next.token_limit_member = "max_tokens"; }, "with max_tokens"},
    AdaptRule{
        "stream_options",
        [](std::string_view words) { return rejects(words, {"stream_options", "include_usage"}); },
        [](Adaptations& next) { next.omits_stream_options = true; }, "without stream_options"},
    AdaptRule{"stream",
              [](std::string_view words) {
                return rejects(words, {"stream", "streaming"}) &&
                       mentions(words, {"n", "logprobs", "top_logprobs", "best_of", "tools", "tool",
                                        "functions", "response_format", "json", "json_schema",
                                        "json_object", "audio"});
              },
              [](Adaptations& next) { next.asks_for_whole = true; }, "without streaming", false},
    AdaptRule{"stream",
              [](std::string_view words) { return rejects(words, {"stream", "streaming"}); },
              [](Adaptations& next) { next.asks_for_whole = true; }, "without streaming"},
    AdaptRule{"summary",
              [](std::string_view words) {
                return contains_any(words, {"reasoning.summary", "reasoning summar"});
              },
              [](Adaptations& next) { next.omits_summary = true; },
              "without a summary of the reasoning"},
    AdaptRule{"cache marks",
              [](std::string_view words) { return rejects(words, {"cache_control"}); },
              [](Adaptations& next) { next.omits_cache_marks = true; }, "without cache marks"},
    AdaptRule{"reasoning refused", rejects_reasoning,
              [](Adaptations& next) { next.reasoning = wire::ReasoningDemand::none_at_all; },
              "without reasoning"},
    AdaptRule{"reasoning missed",
              [](std::string_view words) {
                return mentions(words, {"reasoning_content"}) &&
                       contains_any(words, {"passed back", "pass back", "missing", "required"});
              },
              [](Adaptations& next) { next.reasoning = wire::ReasoningDemand::every_turn; },
              "with reasoning_content in every assistant message"},
    // A caller may have its ids from another provider.
    AdaptRule{"call ids",
              [](std::string_view words) {
                return mentions(words, {"id", "ids", "call_id", "tool_call_id", "tool_use_id"}) &&
                       contains_any(words, {"pattern", "too long", "unique"});
              },
              [](Adaptations& next) { next.replaces_call_ids = true; },
              "with other ids for its calls", false},
    // Some strict servers do not say which member they mean, so this guess comes last.
    AdaptRule{"cache marks", may_reject_cache_marks,
              [](Adaptations& next) { next.omits_cache_marks = true; }, "without cache marks",
              false},
};

}  // namespace

wire::RequestStyle adapted(wire::RequestStyle style, const Adaptations& changes) {
  if (!changes.token_limit_member.empty()) {
    style.token_limit_member = changes.token_limit_member;
    style.insists_on_token_limit_member = true;
  }
  style.takes_stream_options = !changes.omits_stream_options;
  style.asks_for_summary = !changes.omits_summary;
  style.takes_cache_marks = !changes.omits_cache_marks;
  style.takes_written_call_ids = !changes.replaces_call_ids;
  style.reasoning = changes.reasoning;
  return style;
}

std::vector<const AdaptRule*> rules_for(const Error& refusal, std::string_view request) {
  std::vector<const AdaptRule*> rules;
  const int status = refusal.status();
  const bool is_about_form =
      refusal.kind() == ErrorKind::invalid_request || refusal.kind() == ErrorKind::not_found;
  if (!is_about_form || refusal.details().is_local ||
      (status != 400 && status != 404 && status != 422))
    return rules;
  const ErrorDetails& details = refusal.details();
  // Servers send "unknown_error" and the like for any refusal.
  const bool is_telling = contains_any(details.provider_code, {"unsupported", "parameter"});
  const std::string words =
      lower_case(wire::own_words(refusal.what(), request) + ' ' + details.param + ' ' +
                 (is_telling ? details.provider_code : ""));
  for (const AdaptRule& rule : adapt_rules) {
    if (rule.is_asked_by(words)) rules.push_back(&rule);
  }
  return rules;
}

auto AdaptationMemory::find(std::uint64_t account, std::string_view model) const
    -> std::deque<Entry>::const_iterator {
  return std::ranges::find_if(
      entries_, [&](const Entry& each) { return each.account == account && each.model == model; });
}

Adaptations AdaptationMemory::recall(std::uint64_t account, std::string_view model) const {
  if (is_empty_) return {};
  const std::lock_guard lock(mutex_);
  const auto known = find(account, model);
  return known != entries_.end() ? known->changes : Adaptations();
}

void AdaptationMemory::remember(std::uint64_t account, std::string_view model,
                                const Adaptations& changes) {
  // Callers choose the names and the keys.
  constexpr std::size_t max_entries = 1024;
  constexpr std::size_t max_name_size = 512;
  if (model.size() > max_name_size) return;
  const std::lock_guard lock(mutex_);
  if (const auto known = find(account, model); known != entries_.end()) entries_.erase(known);
  if (entries_.size() == max_entries) entries_.pop_front();
  entries_.push_back({account, std::string(model), changes});
  is_empty_ = false;
}

}  // namespace cochat::backends
