#include "platform/random.hpp"

#include <random>

#ifdef __linux__
#include <sys/random.h>
#endif

namespace cochat::platform {

std::uint64_t random_bits() {
#ifdef __linux__
  if (std::uint64_t bits = 0; getentropy(&bits, sizeof bits) == 0) return bits;
#endif
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>()(device);
}

}  // namespace cochat::platform
