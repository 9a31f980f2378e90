#pragma once

#include <cochat/observer.hpp>
#include <cochat/request.hpp>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "backends/http/upstream.hpp"
#include "values/request_weight.hpp"
#include "wire/reply/reply_decoder.hpp"

namespace cochat::backends {

/// What a chat call sends, in the spelling that the server takes, and how it reads the reply.
class ChatJob {
 public:
  using Item = ChatChunk;

  ChatJob(ChatRequest&& request, wire::Operation operation)
      : request_(std::make_unique<ChatRequest>(std::move(request))), operation_(operation) {}

  /// The first attempt's request. `upstream` and `options` must outlive the job.
  transport::Request take_request(Upstream& upstream, const CallOptions& options);
  /// Whether another request follows the one that was answered.
  static bool has_more() noexcept { return false; }
  /// If `refusal` asks for another spelling of `sent`, puts that in its place and says so.
  std::optional<AdaptInfo> adapt(const Error& refusal, transport::Request& sent);
  /// `error` with the refusals that led to an attempt that the server has not accepted.
  Error with_refusals(const Error& error) const;
  /// The server has accepted the request, so its spelling is remembered and no longer changes.
  void accept();

  /// About how much the request takes while it is kept.
  std::size_t held_bytes() const { return request_ ? values::weight_of(*request_) : 0; }

  wire::ReplyDecoder make_decoder(Upstream& upstream,
                                  const std::shared_ptr<MemoryAccount>& memory) const;

 private:
  ChatExchange encode(ChatRequest&& request, const Adaptations& changes) const {
    return upstream_->endpoint_for(*options_).chat(std::move(request), options_->headers,
                                                   operation_, changes);
  }

  Upstream* upstream_ = nullptr;
  const CallOptions* options_ = nullptr;
  std::unique_ptr<ChatRequest> request_;  // Kept for as long as it may be spelled anew.
  wire::Operation operation_;
  const wire::Dialect* dialect_ = nullptr;
  wire::Expectation expected_;
  Adaptations changes_;
  Adaptations model_changes_;  // Those of them that hold for any request.
  std::vector<std::string_view> adapted_subjects_;
  std::string refusals_;
};

}  // namespace cochat::backends
