#pragma once

#include <cstdint>

namespace cochat::platform {

/// Bits that nobody can foresee. On Linux, libc++'s `std::random_device` needs a free descriptor.
std::uint64_t random_bits();

}  // namespace cochat::platform
