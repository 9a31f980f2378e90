#include "backends/http/adaptations.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "wire/errors/errors.hpp"

namespace cochat::backends {
namespace {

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

/// Whether it tells the caller to use Responses, or that chat completions does not serve the model.
bool sends_to_responses(std::string_view words) {
  if (contains_any(
          words,
          {"not accessible via the /chat/completions", "chatcompletion operation does not work",
           "model is not supported in the v1/chat/completions", "not a chat model"}))
    return true;
  for (const std::string_view name : {" /responses", "v1/responses", "'/responses", "`/responses",
                                      "responses api", "responses endpoint"}) {
    for (std::size_t at = 0; (at = words.find(name, at)) != words.npos; ++at) {
      const std::string_view before = words.substr(0, at);
      const std::size_t stop = before.rfind(". ");
      const std::string_view clause =
          before.substr(std::max(stop == before.npos ? 0 : stop, before.find_last_of(",;:") + 1));
      const bool is_order = mentions(clause, {"use", "try", "switch", "migrate", "requires"}) &&
                            !mentions(clause, {"not", "cannot", "t"});
      const bool is_about_member =
          contains_any(clause, {"parameter", "'", "`"}) && !mentions(clause, {"model"});
      if (is_order || (mentions(clause, {"only"}) && !is_about_member)) return true;
    }
  }
  return false;
}

/// The member itself, and not its value or its use beside another.
bool rejects_effort(std::string_view words) {
  return rejects(words,
                 {"reasoning_effort", "reasoningeffort", "reasoning", "effort", "thinking"}) &&
         !mentions(words, {"none", "minimal", "low", "medium", "high", "xhigh", "max"}) &&
         !contains_any(words, {"value", "effort level", "disabled", "summar", "temperature",
                               "top_p", "tool"});
}

bool rejects_stream_options(std::string_view words) {
  return rejects(words, {"stream_options", "include_usage"});
}

/// The words of chat templates, which servers pass on with any status.
bool wants_one_system_message(std::string_view words) {
  return contains_any(words,
                      {"system message must be at the beginning", "unexpected message role"});
}

bool rejects_thinking_level(std::string_view words) {
  return rejects(words, {"thinking level", "thinking_level", "thinkinglevel"});
}

template <bool (*Test)(std::string_view)>
bool says(const Refusal& refusal) {
  return Test(refusal.words);
}

template <auto Member, auto Value = true>
void set(Adaptations& changes, const Refusal&) {
  changes.*Member = Value;
}

void lower_limit(Adaptations& changes, const Refusal& refusal) {
  if (!refusal.lower) return;
  changes.refused_tokens = std::min(changes.refused_tokens, refusal.lower->refused);
  changes.most_tokens = std::min(changes.most_tokens, refusal.lower->tokens);
}

using Said = const Refusal&;

constexpr std::array adapt_rules{
    // It comes first, since its refusal also says what chat completions does not support.
    AdaptRule{"dialect", says<sends_to_responses>, set<&Adaptations::moves_to_responses>,
              "to /responses"},
    AdaptRule{"token limit", [](Said said) { return rejects_limit_name(said.words, "max_tokens"); },
              [](Adaptations& next, Said) { next.token_limit_member = "max_completion_tokens"; },
              "with max_completion_tokens"},
    AdaptRule{"token limit",
              [](Said said) { return rejects_limit_name(said.words, "max_completion_tokens"); },
              [](Adaptations& next, Said) { next.token_limit_member = "max_tokens"; },
              "with max_tokens"},
    AdaptRule{"the model's limit",
              [](Said said) { return said.lower && said.lower->holds_for_model; }, lower_limit,
              "with a lower token limit", true, true},
    AdaptRule{"the call's limit",
              [](Said said) { return said.lower && !said.lower->holds_for_model; }, lower_limit,
              "with a lower token limit", false, true},
    AdaptRule{"a misread limit", [](Said said) { return said.lower.has_value(); },
              [](Adaptations& next, Said said) {
                lower_limit(next, said);
                next.most_tokens = std::min(next.most_tokens, usual_limit);
              },
              "with a still lower token limit", false, true},
    // What one caller writes there must not cost the others their usage.
    AdaptRule{"the caller's stream_options", says<rejects_stream_options>,
              set<&Adaptations::omits_other_stream_options>, "without the caller's stream_options",
              false},
    AdaptRule{"stream_options", says<rejects_stream_options>,
              set<&Adaptations::omits_stream_options>, "without stream_options"},
    AdaptRule{"stream",
              [](Said said) {
                return rejects(said.words, {"stream", "streaming"}) &&
                       mentions(said.words, {"n", "logprobs", "top_logprobs", "best_of", "tools",
                                             "tool", "functions", "response_format", "json",
                                             "json_schema", "json_object", "audio"});
              },
              set<&Adaptations::asks_for_whole>, "without streaming", false},
    AdaptRule{"stream", [](Said said) { return rejects(said.words, {"stream", "streaming"}); },
              set<&Adaptations::asks_for_whole>, "without streaming"},
    AdaptRule{"summary",
              [](Said said) {
                return contains_any(said.words, {"reasoning.summary", "reasoning summar"});
              },
              set<&Adaptations::omits_summary>, "without a summary of the reasoning"},
    AdaptRule{"cache marks",
              [](Said said) { return rejects(said.words, {"cache_control", "prompt caching"}); },
              set<&Adaptations::omits_cache_marks>, "without cache marks"},
    AdaptRule{"reasoning refused", says<rejects_reasoning>,
              set<&Adaptations::reasoning, wire::ReasoningDemand::none_at_all>,
              "without reasoning"},
    AdaptRule{"reasoning missed",
              [](Said said) {
                return mentions(said.words, {"reasoning_content"}) &&
                       contains_any(said.words,
                                    {"passed back", "pass back", "missing", "required"});
              },
              set<&Adaptations::reasoning, wire::ReasoningDemand::every_turn>,
              "with reasoning_content in every assistant message"},
    // Servers of other models bind no thinking, and may want all of it.
    AdaptRule{"reasoning missed",
              [](Said said) {
                return mentions(said.words, {"thinking"}) &&
                       contains_any(said.words, {"passed back", "expected `thinking`"});
              },
              set<&Adaptations::reasoning, wire::ReasoningDemand::every_turn>,
              "with all its thinking"},
    AdaptRule{"stale thinking",
              [](Said said) {
                return contains_any(said.words, {"bound to a different conversation",
                                                 "invalid `signature` in `thinking`"});
              },
              set<&Adaptations::omits_thinking>, "without earlier thinking", false},
    AdaptRule{"stale thinking",
              [](Said said) {
                return mentions(said.words, {"thought signature", "thought_signature"}) &&
                       contains_any(said.words, {"corrupted", "invalid", "not valid"});
              },
              set<&Adaptations::omits_thinking>, "without earlier signatures", false},
    // A model that lacks one level takes the others.
    AdaptRule{"thinking",
              [](Said said) {
                return rejects_thinking_level(said.words) &&
                       mentions(said.words, {"minimal", "low", "medium"});
              },
              set<&Adaptations::thinking, wire::ThinkingDemand::budget>, "with a thinking budget",
              false},
    AdaptRule{"thinking", says<rejects_thinking_level>,
              set<&Adaptations::thinking, wire::ThinkingDemand::budget>, "with a thinking budget"},
    AdaptRule{"thinking", [](Said said) { return rejects(said.words, {"thinking.type.enabled"}); },
              set<&Adaptations::thinking, wire::ThinkingDemand::adaptive>,
              "with adaptive thinking"},
    AdaptRule{"thinking",
              [](Said said) {
                return !mentions(said.words, {"thinking.type.disabled"}) &&
                       (rejects(said.words,
                                {"adaptive", "effort parameter", "output_config.effort"}) ||
                        contains_any(said.words, {"input tag 'adaptive'"}));
              },
              set<&Adaptations::thinking, wire::ThinkingDemand::budget>, "with a thinking budget"},
    AdaptRule{"effort", says<rejects_effort>, set<&Adaptations::omits_effort>,
              "without a reasoning effort"},
    AdaptRule{"strict",
              [](Said said) {
                return contains_any(said.words,
                                    {"compiled grammar is too large", "too complex for compilation",
                                     "too many strict tools", "schemas contains too many"});
              },
              set<&Adaptations::omits_strict>, "with no strict tools", false},
    AdaptRule{"instructions", [](Said said) { return rejects(said.words, {"system messages"}); },
              set<&Adaptations::uses_instructions>, "with its system messages as instructions"},
    AdaptRule{"system messages", says<wants_one_system_message>,
              set<&Adaptations::has_one_system_message>, "with one system message", true, true},
    AdaptRule{"signatures", [](Said said) { return rejects(said.words, {"extra_content"}); },
              set<&Adaptations::signatures, wire::SignatureDemand::none_at_all>,
              "without Gemini's signatures"},
    AdaptRule{"signatures",
              [](Said said) {
                return mentions(said.words, {"thought_signature"}) &&
                       mentions(said.words, {"missing"});
              },
              set<&Adaptations::signatures, wire::SignatureDemand::every_step>,
              "with a stand-in for Gemini's signatures"},
    AdaptRule{"short ids",
              [](Said said) { return contains_any(said.words, {"with a length of 9"}); },
              set<&Adaptations::call_ids, wire::CallIdDemand::nine_characters>,
              "with ids of nine characters for its calls"},
    // A caller may have its ids from another provider.
    AdaptRule{"call ids",
              [](Said said) {
                return mentions(said.words,
                                {"id", "ids", "call_id", "tool_call_id", "tool_use_id"}) &&
                       contains_any(said.words, {"pattern", "too long", "unique", "duplicate"});
              },
              set<&Adaptations::call_ids, wire::CallIdDemand::none_as_written>,
              "with other ids for its calls", false},
    // Some strict servers do not say which member they mean, so this guess comes last.
    AdaptRule{"cache marks", says<may_reject_cache_marks>, set<&Adaptations::omits_cache_marks>,
              "without cache marks", false},
};

}  // namespace

Refusal::Refusal(const Error& error, std::string_view request, std::optional<std::int64_t> limit)
    : is_about_form(
          (error.kind() == ErrorKind::invalid_request || error.kind() == ErrorKind::not_found) &&
          (error.status() == 400 || error.status() == 404 || error.status() == 422)) {
  const ErrorDetails& details = error.details();
  if (details.is_local || error.status() < 400) return;
  // Servers send "unknown_error" and the like for any refusal.
  const bool is_telling = contains_any(details.provider_code, {"unsupported", "parameter"});
  words = lower_case(wire::own_words(error.what(), request) + ' ' + details.param + ' ' +
                     (is_telling ? details.provider_code : ""));
  if (limit) lower = read_lower_limit(words, error, *limit);
}

std::vector<const AdaptRule*> rules_for(const Refusal& refusal) {
  std::vector<const AdaptRule*> rules;
  for (const AdaptRule& rule : adapt_rules) {
    if ((refusal.is_about_form || rule.is_for_any_status) && rule.is_asked_by(refusal))
      rules.push_back(&rule);
  }
  return rules;
}

bool asks_for_smaller_batch(const Refusal& refusal) {
  return contains_any(refusal.words, {"more batches", "maximum allowed batch size", "in one batch",
                                      "batch size is invalid"});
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
