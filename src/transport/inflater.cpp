#include "transport/inflater.hpp"

#include <cochat/error.hpp>
#include <new>
#include <string>

namespace cochat::transport {

Inflater::Inflater() {
  constexpr int either_header = 32;
  if (inflateInit2(&stream_, MAX_WBITS + either_header) != Z_OK) throw std::bad_alloc();
}

void Inflater::feed(std::string_view packed) noexcept {
  stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(packed.data()));
  stream_.avail_in = static_cast<uInt>(packed.size());
}

std::string_view Inflater::next() {
  while (true) {
    if (status_ != Z_OK && status_ != Z_STREAM_END && status_ != Z_BUF_ERROR) {
      throw Error(ErrorKind::malformed,
                  std::string("the reply's gzip data is damaged: ") +
                      (stream_.msg != nullptr ? stream_.msg : zError(status_)));
    }
    if (stream_.avail_in == 0 && !may_have_more_) return {};
    if (is_at_end()) inflateReset(&stream_);
    stream_.next_out = reinterpret_cast<Bytef*>(output_.data());
    stream_.avail_out = static_cast<uInt>(output_.size());
    status_ = inflate(&stream_, Z_SYNC_FLUSH);
    may_have_more_ = stream_.avail_out == 0 && !is_at_end();
    const std::size_t size = output_.size() - stream_.avail_out;
    if (size > 0) return {output_.data(), size};
  }
}

}  // namespace cochat::transport
