#pragma once

#include <algorithm>
#include <cochat/observer.hpp>
#include <cochat/request.hpp>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "backends/http/upstream.hpp"
#include "base/callbacks.hpp"
#include "values/kept_request.hpp"
#include "wire/reply/mended_reply.hpp"
#include "wire/reply/reply_decoder.hpp"

namespace cochat::backends {

/// What a chat call sends, in the spelling that the server takes, and how it reads the reply.
class ChatJob {
 public:
  using Item = ChatChunk;

  ChatJob(ChatRequest&& request, wire::Operation operation)
      : request_(std::make_unique<ChatRequest>(std::move(request))), operation_(operation) {}

  /// The first attempt's request. `upstream` and `options` must outlive the job.
  transport::Request take_request(Upstream& upstream, const CallOptions& options) {
    upstream_ = &upstream;
    options_ = &options;
    if (request_->model.empty()) request_->model = upstream.config.model;
    changes_ = model_changes_ =
        upstream.adaptations.recall(policy::account_of(options), request_->model);
    if (upstream.config.adapt) kept_ = std::make_unique<values::KeptRequest>(*request_);
    return take(encode(std::move(*std::exchange(request_, nullptr)), changes_));
  }

  /// Whether another request follows the one that was answered.
  static bool has_more() noexcept { return false; }

  /// If `refusal` asks for another spelling of `sent`, puts that in its place and says so.
  std::optional<AdaptInfo> adapt(const Error& refusal, transport::Request& sent) {
    if (!kept_) return std::nullopt;
    const Refusal said(refusal, sent.body, own_limit_);
    for (const AdaptRule* rule : rules_for(said)) {
      if (std::ranges::count(adapted_subjects_, rule->subject) > 0) continue;
      Adaptations next = changes_;
      rule->apply(next, said);
      ChatExchange exchange = encode(kept_->copy(), next);
      if (exchange.request.body == sent.body) {
        if (rule->subject == "dialect" && !exchange.why_not_moved.empty()) {
          refusals_.append(" (not sent to /responses, since ").append(exchange.why_not_moved) +=
              ')';
        }
        continue;
      }
      changes_ = next;
      if (rule->is_for_model) rule->apply(model_changes_, said);
      adapted_subjects_.push_back(rule->subject);
      refusals_.append(" (sent ").append(rule->change).append(" after ").append(refusal.what()) +=
          ')';
      sent = take(std::move(exchange));
      return AdaptInfo(std::string(rule->change), refusal);
    }
    return std::nullopt;
  }

  /// `error` with the refusals that led to an attempt that the server has not accepted.
  Error with_refusals(const Error& error) const {
    if (refusals_.empty() || error.kind() == ErrorKind::cancelled) return error;
    return {error.kind(), error.what() + refusals_, error.details()};
  }

  /// The server has accepted the request, so its spelling is remembered and no longer changes.
  void accept() {
    if (!refusals_.empty()) {
      upstream_->adaptations.remember(policy::account_of(*options_), kept_->model(),
                                      model_changes_);
    }
    refusals_.clear();
    kept_.reset();
  }

  /// About how much the request takes while it is kept.
  std::size_t held_bytes() const { return kept_ ? kept_->weight() : 0; }

  wire::MendedReply make_decoder(Upstream& upstream,
                                 const std::shared_ptr<MemoryAccount>& memory) const {
    const Limits& limits = upstream.config.limits;
    wire::PatternCache& patterns =
        dialect_ == &upstream.dialect ? upstream.patterns : upstream.successor_patterns;
    return {dialect_->make_decoder(limits, expected_), expected_.mends, &patterns, limits, memory};
  }

 private:
  ChatExchange encode(ChatRequest&& request, const Adaptations& changes) const {
    return upstream_->endpoint_for(*options_).chat(std::move(request), options_->headers,
                                                   operation_, changes, options_->cache_prompt);
  }

  transport::Request take(ChatExchange exchange) {
    dialect_ = exchange.dialect;
    expected_ = std::move(exchange.expected);
    own_limit_ = exchange.own_limit;
    if (!exchange.dropped.empty()) call_back(options_->observer.on_drop, exchange.dropped);
    return std::move(exchange.request);
  }

  Upstream* upstream_ = nullptr;
  const CallOptions* options_ = nullptr;
  std::unique_ptr<ChatRequest> request_;       // Until it is first sent.
  std::unique_ptr<values::KeptRequest> kept_;  // For as long as it may be spelled anew.
  wire::Operation operation_;
  const wire::Dialect* dialect_ = nullptr;
  wire::Expectation expected_;
  std::optional<std::int64_t> own_limit_;
  Adaptations changes_;
  Adaptations model_changes_;  // Those of them that hold for any request.
  std::vector<std::string_view> adapted_subjects_;
  std::string refusals_;
};

}  // namespace cochat::backends
