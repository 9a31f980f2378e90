#include "policy/usage_meter.hpp"

#include <algorithm>

#include "policy/token_estimate.hpp"
#include "values/embed_batches.hpp"

namespace cochat::policy {

UsageMeter::UsageMeter(std::int64_t estimate, const ChatRequest& request)
    : estimate_(estimate), input_(std::max<std::int64_t>(estimate - token_limit_of(request), 0)) {}

UsageMeter::UsageMeter(const EmbedRequest& request)
    : estimate_(tokens_in(values::text_bytes(request))),
      input_(estimate_),
      requests_(values::batches_of(request).size()) {}

void UsageMeter::see(const ChatChunk& chunk) {
  has_begun_ = true;
  for (const ChoiceDelta& choice : chunk.choices()) {
    output_bytes_ += choice.content().size() + choice.reasoning().size() + choice.refusal().size();
    for (const ToolCallDelta& call : choice.tool_calls()) output_bytes_ += call.arguments.size();
  }
  see(chunk.usage());
}

void UsageMeter::see(const std::optional<Usage>& usage) {
  if (!usage || !(usage->prompt_tokens || usage->total_tokens)) return;
  input_ = usage->prompt_tokens.value_or(input_);
  const std::int64_t sum = usage->prompt_tokens.value_or(0) + usage->output_tokens().value_or(0);
  reported_ = std::max(sum, usage->total_tokens.value_or(0));
}

void UsageMeter::fail(const Error& error) noexcept {
  if (has_begun_) return;
  was_sent_ = error.was_sent();
  was_run_ = was_sent_ && error.status() < 300;
}

std::int64_t UsageMeter::tokens() const noexcept {
  if (!was_run_) return 0;
  if (is_finished_ && reported_) return *reported_;
  return std::max(input_ + tokens_in(output_bytes_),
                  is_finished_ ? estimate_ : reported_.value_or(0));
}

}  // namespace cochat::policy
