#pragma once

#include <memory>
#include <optional>

#include "policy/attempts.hpp"
#include "policy/deadlines.hpp"
#include "tools/loop.hpp"

namespace cochat::tools {

/// One thing that a loop asks the model, in as many tries as it takes. A client retries only until
/// the answer begins, and this goes on from there.
class Question {
 public:
  /// `loop` must outlive it.
  explicit Question(const Loop& loop);

  /// Starts a try, through the loop's stage, and charges it to the loop's ledger. `goes_on` is
  /// `CallOptions::cache_prompt`.
  async_generator<ChatChunk> ask(ChatRequest request, bool goes_on);

  /// Whether some of the latest try's answer came.
  bool has_begun() const noexcept { return latest_->has_begun; }
  /// The retry that follows the latest try's `error`, if any. `is_mended` says that the next
  /// request will avoid its cause. Observers are told.
  std::optional<RetryInfo> plan_retry(const Error& error, bool is_mended);

 private:
  struct Try {
    bool has_begun = false;
    bool has_server_tool = false;
  };

  static async_generator<ChatChunk> watch(async_generator<ChatChunk> chunks,
                                          std::shared_ptr<Try> seen);

  const Loop* loop_;
  policy::Attempts attempts_;
  std::optional<policy::Deadlines> deadlines_;  // From the first try.
  std::shared_ptr<Try> latest_ = std::make_shared<Try>();
};

/// Whether a shorter request may pass. A router's larger route may have failed for another reason.
bool is_too_long(const Error& error);

}  // namespace cochat::tools
