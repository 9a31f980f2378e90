#pragma once

#include <algorithm>
#include <cochat/chunk.hpp>
#include <cochat/embeddings.hpp>
#include <cochat/error.hpp>
#include <cochat/request.hpp>
#include <cstdint>
#include <optional>

#include "values/embed_batches.hpp"
#include "values/token_estimate.hpp"

namespace cochat::policy {

/// Works out what one call took of a rate limit.
class UsageMeter {
 public:
  UsageMeter(std::int64_t estimate, const ChatRequest& request)
      : estimate_(estimate),
        input_(std::max<std::int64_t>(estimate - values::token_limit_of(request), 0)) {}

  explicit UsageMeter(const EmbedRequest& request)
      : estimate_(values::tokens_in(values::text_bytes(request))), input_(estimate_) {}

  /// Lowers the estimate to `most`. What the call really takes is still counted in full.
  void cap_estimate(std::int64_t most) noexcept { estimate_ = std::min(estimate_, most); }

  void see(const ChatChunk& chunk) {
    has_begun_ = true;
    output_bytes_ += values::output_bytes(chunk);
    see(chunk.usage());
  }

  void see(const std::optional<Usage>& usage) {
    if (!usage || !(usage->prompt_tokens || usage->total_tokens)) return;
    input_ = usage->prompt_tokens.value_or(input_);
    const std::int64_t sum = usage->prompt_tokens.value_or(0) + usage->output_tokens().value_or(0);
    reported_ = std::max(sum, usage->total_tokens.value_or(0));
  }

  /// A call that gets neither of these was cancelled.
  void finish() noexcept { is_finished_ = true; }

  void fail(const Error& error) noexcept {
    if (has_begun_) return;
    was_sent_ = error.was_sent();
    was_run_ = was_sent_ && error.status() < 300;
  }

  /// The estimate, until there is a reason to think otherwise.
  std::int64_t estimate() const noexcept { return estimate_; }

  /// What it took by now.
  std::int64_t tokens() const noexcept {
    if (!was_run_) return 0;
    if (is_finished_ && reported_) return *reported_;
    return std::max(input_ + values::tokens_in(output_bytes_),
                    is_finished_ ? estimate_ : reported_.value_or(0));
  }

  /// A request that the server refused still counts as one, as it does for providers.
  bool was_sent() const noexcept { return was_sent_; }

 private:
  std::int64_t estimate_;
  std::int64_t input_;  // The estimate less the token limit.
  std::size_t output_bytes_ = 0;
  std::optional<std::int64_t> reported_;
  bool has_begun_ = false;
  bool is_finished_ = false;
  bool was_sent_ = true;
  bool was_run_ = true;
};

}  // namespace cochat::policy
