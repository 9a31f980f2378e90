#include "backends/http/chat_job.hpp"

#include <algorithm>
#include <utility>

namespace cochat::backends {

transport::Request ChatJob::take_request(Upstream& upstream, const CallOptions& options) {
  upstream_ = &upstream;
  options_ = &options;
  if (request_->model.empty()) request_->model = upstream.config.model;
  changes_ = model_changes_ =
      upstream.adaptations.recall(policy::account_of(options), request_->model);
  ChatRequest request =
      upstream.config.adapt ? ChatRequest(*request_) : std::move(*std::exchange(request_, nullptr));
  ChatExchange exchange = encode(std::move(request), changes_);
  dialect_ = exchange.dialect;
  expected_ = std::move(exchange.expected);
  return std::move(exchange.request);
}

std::optional<AdaptInfo> ChatJob::adapt(const Error& refusal, transport::Request& sent) {
  if (!request_) return std::nullopt;
  for (const AdaptRule* rule : rules_for(refusal, sent.body)) {
    if (std::ranges::count(adapted_subjects_, rule->subject) > 0) continue;
    Adaptations next = changes_;
    rule->apply(next);
    ChatExchange exchange = encode(ChatRequest(*request_), next);
    if (exchange.request.body == sent.body) {
      if (rule->subject == "dialect" && !exchange.why_not_moved.empty()) {
        refusals_.append(" (not sent to /responses, since ").append(exchange.why_not_moved) += ')';
      }
      continue;
    }
    changes_ = next;
    if (rule->is_for_model) rule->apply(model_changes_);
    adapted_subjects_.push_back(rule->subject);
    refusals_.append(" (sent ").append(rule->change).append(" after ").append(refusal.what()) +=
        ')';
    dialect_ = exchange.dialect;
    expected_ = std::move(exchange.expected);
    sent = std::move(exchange.request);
    return AdaptInfo(std::string(rule->change), refusal);
  }
  return std::nullopt;
}

Error ChatJob::with_refusals(const Error& error) const {
  if (refusals_.empty() || error.kind() == ErrorKind::cancelled) return error;
  return {error.kind(), error.what() + refusals_, error.details()};
}

void ChatJob::accept() {
  if (!refusals_.empty()) {
    upstream_->adaptations.remember(policy::account_of(*options_), request_->model, model_changes_);
  }
  refusals_.clear();
  request_.reset();
}

wire::ReplyDecoder ChatJob::make_decoder(Upstream& upstream,
                                         const std::shared_ptr<MemoryAccount>& memory) const {
  const Limits& limits = upstream.config.limits;
  wire::PatternCache& patterns =
      dialect_ == &upstream.dialect ? upstream.patterns : upstream.successor_patterns;
  return {dialect_->make_decoder(limits, expected_), &patterns, limits, memory};
}

}  // namespace cochat::backends
