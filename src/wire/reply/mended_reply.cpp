#include "wire/reply/mended_reply.hpp"

namespace cochat::wire {

bool MendedReply::next_mended(std::string_view& input, ChatChunk& out) {
  AnswerMender& mender = mending_->mender;
  if (const std::optional<Error>& failure = mender.failure()) throw Error(*failure);
  if (mender.is_cut()) return false;
  const auto give_rest = [&] {
    std::optional<ChatChunk> rest = mender.take_rest();
    if (rest) out = std::move(*rest);
    return rest.has_value();
  };
  try {
    if (!reply_.next(input, out)) {
      if (!reply_.is_complete()) return false;
      if (give_rest()) return true;
      mender.check_calls();
      return false;
    }
  } catch (const Error&) {
    if (!give_rest()) throw;  // The next call throws it again.
    return true;
  }
  mender.mend(out);
  mending_->memory.resize(2 * mender.held_bytes());
  // An answer that came whole has its true usage.
  for (ChatChunk later; mender.is_cut() && reply_.has_concluded() && reply_.next(input, later);) {
    if (later.usage()) out.set_usage(later.usage());
  }
  return true;
}

}  // namespace cochat::wire
