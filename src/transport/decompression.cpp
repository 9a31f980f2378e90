#include <zlib.h>

#include <array>
#include <new>
#include <string>

#include "base/errors.hpp"
#include "base/headers.hpp"
#include "transport/response.hpp"

namespace cochat::transport {
namespace {

/// Decodes gzip or zlib data as it arrives, a bounded piece at a time.
class InflatedResponse final : public Response {
 public:
  /// One with a `refusal` ends at once.
  InflatedResponse(std::unique_ptr<Response> packed, const std::optional<Error>& refusal)
      : packed_(std::move(packed)) {
    set_head(packed_->status(), packed_->headers());
    if (refusal) set_ended(refusal);
    constexpr int either_header = 32;
    if (inflateInit2(&stream_, MAX_WBITS + either_header) != Z_OK) throw std::bad_alloc();
  }
  InflatedResponse(const InflatedResponse&) = delete;
  InflatedResponse& operator=(const InflatedResponse&) = delete;
  ~InflatedResponse() override { inflateEnd(&stream_); }

  std::string_view next_piece() override {
    try {
      while (!has_ended()) {
        if (const std::string_view piece = inflate_more(); !piece.empty()) return piece;
        const std::string_view packed = packed_->next_piece();
        if (packed.empty() && !packed_->has_ended()) break;
        if (packed.empty()) end_body();
        stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(packed.data()));
        stream_.avail_in = static_cast<uInt>(packed.size());
      }
    } catch (const Error& error) {
      set_ended(error);
    }
    return {};
  }

  void wait(const asio::any_io_executor& executor, asio::cancellation_slot slot,
            detail::UniqueCallback then) override {
    packed_->wait(executor, slot, std::move(then));
  }

  void discard(const asio::any_io_executor& executor) override { packed_->discard(executor); }

 private:
  /// Empty when it needs input. Throws an `Error` of kind `malformed` once the output before the
  /// damage has been given out.
  std::string_view inflate_more() {
    while (true) {
      if (result_ != Z_OK && result_ != Z_STREAM_END && result_ != Z_BUF_ERROR) {
        throw reply_error(std::string("the reply's gzip data is damaged: ") +
                          (stream_.msg != nullptr ? stream_.msg : zError(result_)));
      }
      if (stream_.avail_in == 0 && !may_have_more_) return {};
      if (result_ == Z_STREAM_END) inflateReset(&stream_);
      stream_.next_out = reinterpret_cast<Bytef*>(output_.data());
      stream_.avail_out = static_cast<uInt>(output_.size());
      result_ = inflate(&stream_, Z_SYNC_FLUSH);
      may_have_more_ = stream_.avail_out == 0 && result_ != Z_STREAM_END;
      const std::size_t size = output_.size() - stream_.avail_out;
      if (size > 0) return {output_.data(), size};
    }
  }

  void end_body() {
    if (packed_->failure() || result_ == Z_STREAM_END) return set_ended(packed_->failure());
    set_ended(Error(ErrorKind::truncated, "its gzip data was cut off"));
  }

  std::unique_ptr<Response> packed_;
  z_stream stream_{};
  int result_ = Z_OK;
  bool may_have_more_ = false;
  std::array<char, 16384> output_{};
};

}  // namespace

std::unique_ptr<Response> decompressed(std::unique_ptr<Response> response) {
  const std::string_view coding = find_header(response->headers(), "Content-Encoding").value_or("");
  std::optional<Error> refusal;
  if (is_one_of_in_any_case(coding, {"br", "zstd", "compress"})) {
    refusal.emplace(ErrorKind::malformed, "the reply is compressed with " + std::string(coding) +
                                              ", which was not asked for");
  } else if (!is_one_of_in_any_case(coding, {"gzip", "x-gzip", "deflate"})) {
    return response;  // Other values are mistakes, like "utf-8".
  }
  return std::make_unique<InflatedResponse>(std::move(response), refusal);
}

}  // namespace cochat::transport
