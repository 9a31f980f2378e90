#pragma once

#include <string>
#include <string_view>

namespace cochat::inline base {

/// The SHA-256 of `bytes`, in 64 hexadecimal digits of lower case.
std::string sha256_in_hex(std::string_view bytes);

}  // namespace cochat::inline base
