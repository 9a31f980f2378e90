#include "platform/decoder.hpp"

#include <iconv.h>

#include <cerrno>
#include <cstdint>
#include <memory>

namespace cochat::platform {

const char* const encodings_hint = "iconv --list has the names";

Decoder decoder_for(const std::string& encoding) {
  iconv_t opened = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(opened) == -1) return nullptr;
  const std::shared_ptr<std::remove_pointer_t<iconv_t>> converter(opened, iconv_close);
  return [converter](std::string_view& bytes, std::string& text) {
    char* in = const_cast<char*>(bytes.data());
    std::size_t left = bytes.size();
    std::size_t room = 4 * left + 16;
    text.resize(text.size() + room);
    char* out = text.data() + text.size() - room;
    iconv(converter.get(), &in, &left, &out, &room);
    const int cause = left > 0 ? errno : 0;
    text.resize(text.size() - room);
    bytes.remove_prefix(bytes.size() - left);
    return cause == EILSEQ ? Decoded::bad : cause == EINVAL ? Decoded::cut : Decoded::well;
  };
}

}  // namespace cochat::platform
