#pragma once

#include <memory>

#include "wire/reply/answer_mender.hpp"
#include "wire/reply/reply_decoder.hpp"

namespace cochat::wire {

/// A `ReplyDecoder` whose chunks pass through an `AnswerMender`, if the answer needs one.
class MendedReply {
 public:
  /// `mends` may be null.
  MendedReply(std::unique_ptr<AnswerDecoder> answer,
              const std::shared_ptr<const AnswerMends>& mends, PatternCache* patterns,
              const Limits& limits, const std::shared_ptr<MemoryAccount>& account = nullptr)
      : mending_(mends ? new Mending{AnswerMender(mends, limits), Reservation(account)} : nullptr),
        reply_(std::move(answer), patterns, limits, account) {}

  bool next(std::string_view& input, ChatChunk& out) {
    return mending_ ? next_mended(input, out) : reply_.next(input, out);
  }
  void end(const std::optional<Error>& failure = std::nullopt) { reply_.end(failure); }
  bool is_complete() const noexcept { return reply_.is_complete() || is_cut(); }
  /// Whether the answer is complete though the server goes on.
  bool is_cut() const noexcept {
    return mending_ && mending_->mender.is_cut() && !reply_.has_concluded();
  }
  const ReplyDecoder& reply() const noexcept { return reply_; }

 private:
  struct Mending {
    AnswerMender mender;
    Reservation memory;
  };

  bool next_mended(std::string_view& input, ChatChunk& out);

  std::unique_ptr<Mending> mending_;
  ReplyDecoder reply_;
};

}  // namespace cochat::wire
