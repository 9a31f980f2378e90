#pragma once

#include <cochat/error.hpp>
#include <span>
#include <string>
#include <string_view>

namespace cochat::inline base {

inline constexpr std::string_view redacted = "[REDACTED]";

/// Replaces bearer tokens, URL passwords and well-known key shapes with `[REDACTED]`.
std::string redact_known_shapes(std::string_view text);
/// Replaces `secret`, plain, escaped or in base64 or hex, and the parts of it that are left by
/// `redact_known_shapes()`, an `excerpt()` or a server's own mask. One of under eight bytes, such
/// as the placeholder "x", is replaced only where it stands as a word.
std::string redact_secret(std::string_view text, std::string_view secret);
/// The same for each of `secrets`, in a text or in all the texts of an error.
std::string redact_secrets(std::string text, std::span<const std::string> secrets);
Error redact_secrets(const Error& error, std::span<const std::string> secrets);

/// `value` without a leading "Bearer " or "Basic ". A key may hold spaces of its own.
std::string without_scheme(const std::string& value);

}  // namespace cochat::inline base
