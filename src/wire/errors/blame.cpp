#include <algorithm>
#include <charconv>
#include <optional>
#include <string>

#include "base/text.hpp"
#include "wire/errors/errors.hpp"

namespace cochat::wire {
namespace {

/// Words about the account take a route from every caller. So they count only if the request cannot
/// have brought them in, however the server may have quoted it.
void remove_doubtful_phrases(std::string& words, const Error& error, const ErrorContext& context) {
  const auto is_doubtful = [&](std::string_view phrase) {
    return error.fault() != Fault::account || contains_in_any_case(context.body, phrase) ||
           std::ranges::any_of(*context.headers, [&](const auto& header) {
             return contains_in_any_case(header.second, phrase);
           });
  };
  for (const std::string_view phrase : account_phrases()) {
    if (words.find(phrase) == words.npos || !is_doubtful(phrase)) continue;
    for (std::size_t at = 0; (at = words.find(phrase, at)) != words.npos;) words[at] = ' ';
  }
}

/// The number in the likes of "limit 30000" or "limit: 30000".
std::optional<double> number_after(std::string_view words, std::string_view label) {
  for (std::size_t at = 0; (at = words.find(label, at)) != words.npos;) {
    at = std::min(words.find_first_not_of(": ~", at + label.size()), words.size());
    double number = 0;
    const auto [end, error] =
        std::from_chars(words.data() + at, words.data() + words.size(), number);
    const std::string_view rest = words.substr(end - words.data());
    const bool has_groups = rest.size() > 1 && rest[0] == ',' && is_letter_or_digit(rest[1]);
    if (error == std::errc() && !has_groups) return number;
  }
  return std::nullopt;
}

/// Whether this one request is more than a limit or a balance allows, while smaller ones may pass.
bool can_never_fit(std::string_view words) {
  const std::optional<double> limit = number_after(words, "limit");
  return (limit && number_after(words, "requested") > limit) ||
         contains_any(words, {"request too large", "request is too large", "too large for",
                              "reduce your message size", "fewer max_tokens",
                              "prompt tokens limit exceeded"});
}

bool is_about_account(ErrorKind kind) {
  return kind == ErrorKind::quota || kind == ErrorKind::authentication;
}

}  // namespace

Error assign_blame(const Error& error, const ErrorContext& context) {
  if (error.details().body.empty() || error.details().is_local) return error;
  std::string words = lower_case(own_words(error.what(), context.body));
  remove_doubtful_phrases(words, error, context);

  ErrorDetails details = error.details();
  const ErrorKind kind = error_kind(words, details);
  if ((kind == ErrorKind::rate_limit || kind == ErrorKind::quota) && can_never_fit(words)) {
    details.fault = Fault::request;
    details.retryable = false;
  }
  // An account that has just been answered works, so mere words may be the model's or the caller's.
  const bool is_hearsay =
      context.has_answered && is_about_account(kind) && !is_about_account(error_kind("", details));
  // A 502 inside a stream is that of whatever the server ran for this request.
  if (is_hearsay || (context.was_accepted && kind == ErrorKind::server)) {
    details.fault = Fault::uncertain;
  }
  return {kind, error.what(), std::move(details)};
}

}  // namespace cochat::wire
