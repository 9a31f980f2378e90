#include <array>
#include <string>

#include "base/text.hpp"
#include "wire/errors/errors.hpp"

namespace cochat::wire {
namespace {

// Labels are a report's type and code. They and the message are in lower case.

ErrorKind kind_of_status(int status) {
  if (status == 401) return ErrorKind::authentication;
  if (status == 402) return ErrorKind::quota;
  if (status == 403) return ErrorKind::permission;
  if (status == 404) return ErrorKind::not_found;
  if (status == 429) return ErrorKind::rate_limit;
  if (status < 400) return ErrorKind::malformed;
  return status < 500 ? ErrorKind::invalid_request : ErrorKind::server;
}

ErrorKind kind_of_labels(std::string_view labels) {
  if (contains_any(labels, {"authentication", "invalid_api_key"})) return ErrorKind::authentication;
  if (contains_any(labels, {"permission"})) return ErrorKind::permission;
  if (contains_any(labels, {"not_found", "notfound"})) return ErrorKind::not_found;
  if (contains_any(labels, {"rate_limit", "ratelimit", "too_many_requests"}))
    return ErrorKind::rate_limit;
  if (contains_any(labels, {"invalid_request", "bad_request", "badrequest", "validation",
                            "invalid_prompt", "request_too_large"})) {
    return ErrorKind::invalid_request;
  }
  return ErrorKind::server;
}

/// For a report that has neither a status nor a label.
ErrorKind kind_of_words(std::string_view message) {
  return contains_any(message, {"rate limit", "too many requests"}) ? ErrorKind::rate_limit
                                                                    : ErrorKind::server;
}

/// llama.cpp and Responses report such input as a failure of their own.
bool is_about_input(std::string_view labels, std::string_view message) {
  return contains_any(labels, {"invalid_image", "invalid_base64_image", "image_too_",
                               "image_parse_error", "image_file_", "unsupported_image",
                               "empty_image", "failed_to_download_image"}) ||
         contains_any(message, {"input is not supported", "is too large to process",
                                "failed to load image", "failed to download image"});
}

constexpr std::array<std::string_view, 8> key_phrases{
    "api key not valid",  "invalid api-key", "incorrect api key", "api key not found",
    "api key is invalid", "api key expired", "invalid x-api-key", "valid api key"};

constexpr std::array<std::string_view, 10> balance_phrases{"insufficient balance",
                                                           "insufficient credit",
                                                           "insufficient funds",
                                                           "insufficient account balance",
                                                           "balance is too low",
                                                           "balance is insufficient",
                                                           "out of credits",
                                                           "credits are depleted",
                                                           "余额不足",
                                                           "you have reached your specified"};

bool is_about_key(std::string_view labels, std::string_view message) {
  return contains_any(labels, {"invalid_api_key", "api_key_invalid", "invalidapikey"}) ||
         contains_any(message, key_phrases);
}

bool is_about_balance(std::string_view labels, std::string_view message) {
  return contains_any(labels,
                      {"insufficient_quota", "insufficient_credit", "insufficient_balance",
                       "insufficient_funds", "billing_", "exceeded_current_quota", "credit_limit",
                       "arrearage", "spend_limit_reached", "spend_limit_exceeded",
                       "usage_limit_exceeded", "credit_balance_exhausted"}) ||
         contains_any(message, balance_phrases);
}

/// DeepSeek, Mistral, OpenAI, OpenRouter, xAI and LiteLLM say so with a 400.
bool is_about_unknown_model(std::string_view labels, std::string_view message) {
  if (contains_any(labels, {"model_not_found", "invalid_model", "unknown_model"})) return true;
  if (contains_any(message,
                   {"invalid model", "not a valid model", "unknown model", "unsupported model",
                    "no such model", "not find model", "model identifier is invalid"})) {
    return !contains_any(message,
                         {"model param", "model arg", "model option", "model config", "model input",
                          "model output", "model feature", "prompt caching"});
  }
  // As in "model not found" and "the model `x` does not exist".
  for (const std::string_view verdict : {" not found", " was not found", " is not found",
                                         " not exist", " does not exist", " doesn't exist"}) {
    const std::string_view subject = message.substr(0, message.find(verdict));
    const std::string_view without_name = subject.substr(0, subject.rfind(' '));
    const auto is_model = [](std::string_view words) {
      return words.ends_with("model") || words.ends_with("model:");
    };
    if (subject.size() < message.size() && (is_model(subject) || is_model(without_name)))
      return true;
  }
  return false;
}

/// Such a limit passes, whatever else its message speaks of.
bool is_about_rate(std::string_view message) {
  return contains_any(message, {"per minute", "per min", "per-minute", "each minute", "this minute",
                                "per second", "(tpm)", "(rpm)", "tpm limit", "rpm limit"});
}

bool is_about_context(std::string_view labels, std::string_view message, ErrorKind general) {
  if (contains_any(labels, {"context_length", "context_size", "context_window", "contextwindow",
                            "too_many_prompt_tokens", "prompt_too_long", "max_prompt_tokens"}) ||
      contains_any(message, {"maximum prompt length", "maximum model length", "prompt is too long",
                             "prompt too long", "input is too long", "model token limit",
                             "exceeds the maximum number of tokens", "range of input length",
                             "reduce the length of the messages", "prompt exceeds"})) {
    return true;
  }
  if (general == ErrorKind::invalid_request && contains_any(message, {"input token count"}))
    return true;
  // A server that fails may name its context size for other reasons.
  return contains_any(message, {"context length", "context size", "context window",
                                "context_length", "context limit"}) &&
         (general == ErrorKind::invalid_request ||
          contains_any(message, {"exceed", "maximum", "too long", "longer than", "larger than"}));
}

bool is_about_moderation(std::string_view labels, std::string_view message, ErrorKind general) {
  if (general == ErrorKind::server &&
      contains_any(message, {"unavailable", "timed out", "timeout"})) {
    return false;  // The filter itself is down.
  }
  if (contains_any(labels, {"content_filter", "_policy", "policyviolation", "moderation",
                            "sensitive", "data_inspection_failed", "datainspectionfailed"})) {
    return true;
  }
  if (general == ErrorKind::not_found || general == ErrorKind::rate_limit) return false;
  return contains_any(message, {"content management policy", "content filter", "content policy",
                                "usage policy", "was flagged", "safety system",
                                "datainspectionfailed", "inappropriate content"}) ||
         (contains_any(message, {"sensitive"}) &&
          !contains_any(message, {"case sensitive", "case-sensitive", "insensitive"}));
}

}  // namespace

ErrorKind error_kind(std::string_view message, const ErrorDetails& details) {
  const std::string labels = lower_case(details.provider_type + ' ' + details.provider_code);
  const std::string words = lower_case(message);
  const bool is_bare = details.status == 0 && labels == " ";
  ErrorKind general = is_bare ? kind_of_words(words) : kind_of_labels(labels);
  if (details.status != 0) general = kind_of_status(details.status);
  if (general == ErrorKind::server && is_about_input(labels, words))
    general = ErrorKind::invalid_request;
  if (general == ErrorKind::rate_limit && contains_any(labels, {"perday"})) return ErrorKind::quota;
  if (is_about_rate(words)) return general;
  if (is_about_balance(labels, words)) return ErrorKind::quota;
  if (general == ErrorKind::authentication || is_about_key(labels, words)) {
    return ErrorKind::authentication;
  }
  if (general == ErrorKind::quota) return general;
  if ((general == ErrorKind::invalid_request || is_bare) && is_about_unknown_model(labels, words)) {
    return ErrorKind::not_found;
  }
  if (is_about_context(labels, words, general)) return ErrorKind::context_length;
  return is_about_moderation(labels, words, general) ? ErrorKind::content_filter : general;
}

std::vector<std::string_view> account_phrases() {
  std::vector<std::string_view> all(key_phrases.begin(), key_phrases.end());
  all.insert(all.end(), balance_phrases.begin(), balance_phrases.end());
  return all;
}

}  // namespace cochat::wire
