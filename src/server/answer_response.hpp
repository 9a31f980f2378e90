#pragma once

#include <cochat/answer.hpp>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "server/dialects/served_dialect.hpp"
#include "server/http_head.hpp"
#include "server/memory_budget.hpp"

namespace cochat::server {

/// The encoder that `options` ask for.
inline std::unique_ptr<wire::AnswerEncoder> encoder_for(const AnswerOptions& options) {
  return wire::served_dialect(options.api)
      .make_encoder({options.model, options.stream, options.include_usage, options.items_in_ids});
}

/// The bytes of the HTTP response for one answer. It does no I/O. Between `take()` and `sent()`
/// nothing may be added.
class AnswerResponse {
 public:
  AnswerResponse(const AnswerOptions& options, Caller caller, std::shared_ptr<MemoryBudget> budget);

  /// A stream's head goes out with the first output. It may change `chunk`. If it throws, nothing
  /// of the chunk is sent.
  void add(ChatChunk& chunk, bool has_output);
  /// Adds a comment or a ping to a stream, and stops holding its head.
  void break_silence();
  /// Each ends the response. `finish()` may throw, and then `fail()` follows.
  void finish(const std::optional<Usage>& usage);
  void fail(const Error& error, const std::optional<Usage>& usage);

  /// The bytes to send now, if any.
  std::string_view take();
  void sent();

  /// Whether so much waits that it should go out before more is added.
  bool is_full() const noexcept { return out_.size() >= batch_bytes; }
  bool has_unsent() const noexcept { return status_ != 0 && (out_.size() > gap || !head_.empty()); }
  bool is_stream() const noexcept { return is_stream_; }
  bool is_ended() const noexcept { return is_ended_; }
  /// 0 while the head is held.
  int status() const noexcept { return status_; }

 private:
  static constexpr std::size_t batch_bytes = std::size_t{16} << 10;
  /// The room before the body for the size line of an HTTP chunk.
  static constexpr std::size_t gap = 2 * sizeof(std::size_t) + 2;

  void charge();
  void commit(int status, std::string head);
  std::size_t wrap_in_chunk();

  std::string out_ = std::string(gap, ' ');
  std::string head_;  // Until it is taken.
  int status_ = 0;
  bool is_chunked_ = false;
  bool is_ended_ = false;

  bool is_stream_;
  Caller caller_;
  const wire::ServedDialect* dialect_;
  std::unique_ptr<wire::AnswerEncoder> encoder_;
  Reservation memory_;
  Headers headers_;
};

}  // namespace cochat::server
