#pragma once

#include <zlib.h>

#include <array>
#include <string_view>

namespace cochat::transport {

/// Decodes gzip or zlib data as it arrives, a bounded piece at a time.
class Inflater {
 public:
  Inflater();
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream_); }

  /// Sets the next input, which must last until `next()` has returned nothing.
  void feed(std::string_view packed) noexcept;
  /// More output, valid until the next call; empty when it needs input. Throws an `Error` of kind
  /// `malformed` once the output before the damage has been given out.
  std::string_view next();
  /// Whether the data so far ends where a gzip member does.
  bool is_at_end() const noexcept { return status_ == Z_STREAM_END; }

 private:
  z_stream stream_{};
  int status_ = Z_OK;
  bool may_have_more_ = false;
  std::array<char, 16384> output_{};
};

}  // namespace cochat::transport
