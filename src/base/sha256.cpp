#include "base/sha256.hpp"

#include <openssl/sha.h>

#include <array>
#include <boost/algorithm/hex.hpp>

namespace cochat::inline base {

std::string sha256_in_hex(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return boost::algorithm::hex_lower(std::string(digest.begin(), digest.end()));
}

}  // namespace cochat::inline base
