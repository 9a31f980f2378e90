#include "backends/http/lower_limit.hpp"

#include <algorithm>
#include <charconv>
#include <string>
#include <vector>

#include "base/text.hpp"

namespace cochat::backends {
namespace {

/// The whole numbers in `words` that are no part of a name.
std::vector<std::int64_t> numbers_in(std::string words) {
  const auto has_digit = [&](std::size_t at) { return at < words.size() && is_digit(words[at]); };
  const auto is_in_name = [&](std::size_t at) {
    return at < words.size() && is_name_letter(words[at]);
  };
  for (std::size_t at = 1; (at = words.find(',', at)) != words.npos; ++at) {
    if (has_digit(at - 1) && words.find_first_not_of("0123456789", at + 1) == at + 4)
      words.erase(at, 1);
  }
  std::vector<std::int64_t> numbers;
  for (std::size_t at = 0; at < words.size(); ++at) {
    if (!has_digit(at) || is_in_name(at - 1)) continue;
    std::int64_t number = 0;
    const char* end = std::from_chars(&words[at], words.data() + words.size(), number).ptr;
    const std::string_view label =
        std::string_view(words).substr(0, words.find_last_not_of(" :=", at - 1) + 1);
    if (!is_in_name(end - words.data()) && !label.ends_with("code")) numbers.push_back(number);
  }
  return numbers;
}

/// The size of the context, or 0 if `words` do not say.
std::int64_t context_in(std::string_view words, std::int64_t limit) {
  for (const std::string_view mark : {"context length", "max_model_len", "<=", " > "}) {
    const std::size_t at = words.find(mark);
    if (at == words.npos) continue;
    std::vector<std::int64_t> numbers = numbers_in(std::string(words.substr(at)));
    if (mark == "max_model_len") std::erase(numbers, limit);
    if (!numbers.empty()) return numbers.front();
  }
  return 0;
}

/// The size of the prompt, which `words` give by itself or in a sum with `limit`, or else 0.
std::int64_t prompt_in(std::string_view words, std::int64_t context, std::int64_t limit) {
  if (contains_any(words, {"at least", "characters"})) return 0;  // vLLM stops counting there.
  std::int64_t most = 0;
  for (const std::int64_t number : numbers_in(std::string(words))) {
    if (number != context && number != limit) most = std::max(most, number);
  }
  return most > std::max(context, limit) ? most - limit : most;
}

/// The prompt and the answer share the context. Only a small one refuses a limit with any prompt.
LowerLimit within_context(std::string_view words, std::int64_t limit) {
  constexpr std::int64_t least = 1024;  // With less room, the caller should shorten its prompt.
  const std::int64_t context = context_in(words, limit);
  const std::int64_t prompt = context > 0 ? prompt_in(words, context, limit) : 0;
  const std::int64_t room = std::min<std::int64_t>(context - prompt, INT32_MAX);
  const std::int64_t usual = std::min<std::int64_t>(usual_limit, context / 2);
  if (context > 0 && context <= limit && room >= usual)
    return {limit, static_cast<int>(usual), true};
  if (prompt > 0) return {limit, room >= least ? static_cast<int>(room) : 0, false};
  return {limit, limit > usual_limit ? usual_limit : static_cast<int>(limit > least ? least : 0),
          false};
}

/// The maximum that `words` name, or else the usual one.
int maximum_in(std::string_view words, std::int64_t limit) {
  std::vector<std::int64_t> numbers = numbers_in(std::string(words));
  std::erase_if(numbers, [&](std::int64_t each) { return each >= limit || each < 1000; });
  if (numbers.empty()) return usual_limit;
  const int most = static_cast<int>(std::min<std::int64_t>(std::ranges::max(numbers), INT32_MAX));
  const std::string digits = std::to_string(most);
  return contains_any(words, {digits + " (exclusive", ", " + digits + ')'}) ? most - 1 : most;
}

}  // namespace

std::optional<LowerLimit> read_lower_limit(std::string_view words, const Error& error,
                                           std::int64_t limit) {
  const bool is_over_allowance =
      error.kind() == ErrorKind::rate_limit && error.fault() == Fault::request;
  const bool is_named = error.status() < 500 && error.fault() == Fault::request &&
                        mentions(words, {"max_tokens", "max_output_tokens", "max_completion_tokens",
                                         "maxoutputtokens", "max tokens", "maximum tokens"});
  if (std::ranges::count(numbers_in(std::string(words)), limit) == 0 && !is_named &&
      !is_over_allowance)
    return std::nullopt;

  const bool is_about_prompt = mentions(words, {"input", "inputs", "prompt"});
  LowerLimit lower{limit, usual_limit, true};
  if (contains_any(words, {"context", "max_model_len"}) ||
      (is_about_prompt && context_in(words, limit) > 0)) {
    lower = within_context(words, limit);
  } else if (!is_over_allowance) {
    lower = {limit, maximum_in(words, limit), error.kind() != ErrorKind::quota && !is_about_prompt};
  }
  return lower.tokens > 0 && lower.tokens < limit ? std::optional(lower) : std::nullopt;
}

}  // namespace cochat::backends
