#include "base/redaction.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace cochat::inline base {
namespace {

std::size_t token_size(std::string_view text, std::string_view more_letters) {
  const auto ends = [&](char c) {
    return !is_name_letter(c) && more_letters.find(c) == std::string_view::npos;
  };
  std::size_t size = std::ranges::find_if(text, ends) - text.begin();
  while (size > 0 && text[size - 1] == '.') --size;  // A sentence's full stop.
  return size;
}

/// Of some text, the bytes to keep and then the bytes to hide.
struct Secret {
  std::size_t kept = 0;
  std::size_t hidden = 0;
};

Secret prefixed_key(std::string_view text) {
  // OpenAI and its imitators, Groq, Hugging Face, Google, xAI, Perplexity, NVIDIA, Fireworks,
  // Cerebras, Replicate, GitHub, AWS, and any JSON web token.
  constexpr std::array prefixes{"sk-",  "sk_",   "gsk_",   "hf_", "AIza",
                                "xai-", "pplx-", "nvapi-", "fw_", "csk-",
                                "r8_",  "ghp_",  "AKIA",   "eyJ", "github_pat_"};
  const auto starts = [&](const char* prefix) { return text.starts_with(prefix); };
  if (std::ranges::none_of(prefixes, starts)) return {};
  const std::size_t size = token_size(text, text.starts_with("eyJ") ? "." : "*");
  return {0, size >= 16 ? size : 0};
}

Secret bearer_token(std::string_view text) {
  constexpr std::string_view scheme = "bearer ";
  if (!equal_in_any_case(text.substr(0, scheme.size()), scheme)) return {};
  const std::string_view rest = text.substr(scheme.size());
  const std::string_view token = rest.substr(0, token_size(rest, ".~+/="));
  const bool is_prose =
      token.size() < 16 && token.find_first_not_of("abcdefghijklmnopqrstuvwxyz") ==
                               std::string_view::npos;  // "Bearer auth"
  return {scheme.size(), is_prose ? 0 : token.size()};
}

Secret url_password(std::string_view text) {
  if (!text.starts_with("://")) return {};
  const std::string_view authority = text.substr(0, text.find_first_of("/ \"\n", 3));
  const std::size_t colon = authority.find(':', 3);
  const std::size_t at = authority.rfind('@');
  if (at == std::string_view::npos || colon > at) return {};
  return {colon + 1, at - colon - 1};
}

}  // namespace

std::string redact_known_shapes(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    Secret secret = url_password(text);
    if (out.empty() || !is_name_letter(out.back())) {
      if (secret.hidden == 0) secret = bearer_token(text);
      if (secret.hidden == 0) secret = prefixed_key(text);
    }
    if (secret.hidden == 0) secret.kept = 1;
    out += text.substr(0, secret.kept);
    if (secret.hidden > 0) out += redacted;
    text.remove_prefix(secret.kept + secret.hidden);
  }
  return out;
}

std::string redact_secrets(std::string text, std::span<const std::string> secrets) {
  for (const std::string& secret : secrets) text = redact_secret(text, secret);
  return text;
}

Error redact_secrets(const Error& error, std::span<const std::string> secrets) {
  ErrorDetails details = error.details();
  for (std::string* text : {&details.provider_type, &details.provider_code, &details.param,
                            &details.request_id, &details.body}) {
    *text = redact_secrets(std::move(*text), secrets);
  }
  return {error.kind(), redact_secrets(error.what(), secrets), std::move(details)};
}

std::string without_scheme(const std::string& value) {
  const std::size_t space = value.find(' ');
  const bool has_scheme =
      is_one_of_in_any_case(value.substr(0, space), {"Bearer", "Basic", "Token", "Key", "Api-Key"});
  return has_scheme ? value.substr(space + 1) : value;
}

}  // namespace cochat::inline base
