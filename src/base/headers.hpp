#pragma once

#include <cochat/headers.hpp>
#include <optional>
#include <string_view>

#include "base/text.hpp"

namespace cochat::inline base {

bool is_header_name(std::string_view name) noexcept;

/// Whether `text` can stand in a header without ending it.
bool is_header_value(std::string_view text) noexcept;

/// Throws an `Error` of kind `invalid_request` for a header that could change the meaning of an
/// HTTP message, or that is one of `reserved`. The message does not show the value.
void check_header(std::string_view name, std::string_view value, Names reserved = {});

/// Checks a header, and adds it in place of any of its name.
void set_header(Headers& headers, std::string_view name, std::string_view value);

/// Sets the `Authorization` header, unless `token` is empty.
void set_bearer(Headers& headers, std::string_view token);

/// Whether providers take their key in a header of this name.
bool is_key_header(std::string_view name) noexcept;

/// Whether a header of this name can decide whose account a call is made on.
bool is_account_header(std::string_view name);

/// The value of the first header of this name, in any case.
std::optional<std::string_view> find_header(const Headers& headers, std::string_view name) noexcept;

}  // namespace cochat::inline base
