#include "base/base64.hpp"

#include <openssl/evp.h>

#include <boost/numeric/conversion/cast.hpp>
#include <cochat/error.hpp>

#include "base/errors.hpp"

namespace cochat::inline base {

std::string with_base64(std::string prefix, std::string_view bytes) {
  const std::size_t start = prefix.size();
  prefix.resize(start + boost::numeric_cast<int>((bytes.size() + 2) / 3 * 4));
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(prefix.data() + start),
                  reinterpret_cast<const unsigned char*>(bytes.data()),
                  static_cast<int>(bytes.size()));
  return prefix;
}

std::string from_base64(std::string_view text) {
  std::string bytes(text.size() / 4 * 3 + 3, '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                   reinterpret_cast<const unsigned char*>(text.data()),
                                   boost::numeric_cast<int>(text.size()));
  const int padding = text.ends_with("==") ? 2 : int{text.ends_with('=')};
  if (size < padding) throw request_error("a file's data is not base64");
  bytes.resize(size - padding);
  return bytes;
}

}  // namespace cochat::inline base
