#include "base/headers.hpp"

#include <algorithm>
#include <cochat/error.hpp>

#include "base/errors.hpp"

namespace cochat::inline base {

bool is_header_name(std::string_view name) noexcept {
  return !name.empty() && std::ranges::all_of(name, [](char c) {
    return is_letter_or_digit(c) ||
           std::string_view("-_!#$%&'*+.^`|~").find(c) != std::string_view::npos;
  });
}

bool is_header_value(std::string_view text) noexcept {
  return std::ranges::none_of(
      text, [](unsigned char byte) { return (byte < ' ' && byte != '\t') || byte == 0x7F; });
}

void check_header(std::string_view name, std::string_view value, Names reserved) {
  std::string_view flaw;
  if (!is_header_name(name)) flaw = "has a bad name";
  if (!is_header_value(value)) flaw = "has a control character in its value";
  if (is_one_of_in_any_case(name, {"Content-Length", "Transfer-Encoding"}) ||
      is_one_of_in_any_case(name, reserved)) {
    flaw = "is set by cochat alone";
  }
  if (flaw.empty()) return;
  throw request_error("the header \"" + std::string(name) + "\" " + std::string(flaw));
}

void set_header(Headers& headers, std::string_view name, std::string_view value) {
  check_header(name, value);
  std::erase_if(headers, [&](const auto& header) { return equal_in_any_case(header.first, name); });
  headers.emplace_back(name, value);
}

void set_bearer(Headers& headers, std::string_view token) {
  if (!token.empty()) set_header(headers, "Authorization", "Bearer " + std::string(token));
}

bool is_key_header(std::string_view name) noexcept {
  return is_one_of_in_any_case(name, {"Authorization", "api-key", "x-api-key", "x-goog-api-key"});
}

bool is_account_header(std::string_view name) {
  return is_secret_name(name) ||
         is_one_of_in_any_case(name, {"OpenAI-Organization", "OpenAI-Project",
                                      "anthropic-workspace-id", "x-goog-user-project"});
}

std::optional<std::string_view> find_header(const Headers& headers,
                                            std::string_view name) noexcept {
  for (const auto& [key, value] : headers) {
    if (equal_in_any_case(key, name)) return value;
  }
  return std::nullopt;
}

}  // namespace cochat::inline base

bool cochat::is_secret_name(std::string_view name) {
  const std::string lower = lower_case(name);
  // Such as x-ratelimit-remaining-tokens, WWW-Authenticate and Idempotency-Key.
  const bool only_sounds_so = contains_any(lower, {"ratelimit-", "idempotency"}) ||
                              is_one_of(lower, {"www-authenticate", "proxy-authenticate"});
  return !only_sounds_so && contains_any(lower, {"auth", "key", "token", "secret", "cookie", "sig",
                                                 "passw", "credential"});
}
