#pragma once

#include <algorithm>
#include <cochat/chunk.hpp>
#include <cochat/embeddings.hpp>
#include <cochat/error.hpp>
#include <cochat/request.hpp>
#include <cstdint>
#include <optional>

namespace cochat::policy {

/// Works out what one call took of a rate limit.
class UsageMeter {
 public:
  UsageMeter(std::int64_t estimate, const ChatRequest& request);
  explicit UsageMeter(const EmbedRequest& request);

  /// Lowers the estimate to `most`. What the call really takes is still counted in full.
  void cap_estimate(std::int64_t most) noexcept { estimate_ = std::min(estimate_, most); }

  void see(const ChatChunk& chunk);
  void see(const std::optional<Usage>& usage);

  /// A call that gets neither of these was cancelled.
  void finish() noexcept { is_finished_ = true; }
  void fail(const Error& error) noexcept;

  /// The estimate, until there is a reason to think otherwise.
  std::int64_t estimate() const noexcept { return estimate_; }

  /// How many HTTP requests the call takes, not counting retries.
  double requests() const noexcept { return static_cast<double>(requests_); }

  /// What it took by now.
  std::int64_t tokens() const noexcept;

  /// A request that the server refused still counts as one, as it does for providers.
  bool was_sent() const noexcept { return was_sent_; }

 private:
  std::int64_t estimate_;
  std::int64_t input_;  // The estimate less the token limit.
  std::size_t requests_ = 1;
  std::size_t output_bytes_ = 0;
  std::optional<std::int64_t> reported_;
  bool has_begun_ = false;
  bool is_finished_ = false;
  bool was_sent_ = true;
  bool was_run_ = true;
};

}  // namespace cochat::policy
