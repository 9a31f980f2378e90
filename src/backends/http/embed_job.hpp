#pragma once

#include <cochat/embeddings.hpp>
#include <span>
#include <string>
#include <vector>

#include "backends/http/plain_job.hpp"
#include "backends/http/upstream.hpp"
#include "values/embed_batches.hpp"
#include "values/request_weight.hpp"
#include "wire/reply/body_decoder.hpp"

namespace cochat::backends {

/// Sends one batch of texts after another. Each gives an item.
class EmbedJob : public PlainJob {
 public:
  using Item = Embeddings;

  /// `request` has texts.
  explicit EmbedJob(EmbedRequest&& request)
      : request_(std::move(request)), request_bytes_(values::weight_of(request_)) {}

  /// The request of the next batch.
  transport::Request take_request(const Upstream& upstream, const CallOptions& options);
  bool has_more() const noexcept { return taken_ < batches_.size(); }
  /// After the first batch, that includes the vectors of all.
  std::size_t held_bytes() const noexcept {
    return request_bytes_ +
           (dimensions_ == 0 ? 0 : values::weight_of_vectors(request_.texts.size(), dimensions_));
  }

  wire::BodyDecoder<Item> make_decoder(const Upstream& upstream,
                                       const std::shared_ptr<MemoryAccount>& memory);

 private:
  void check_size(const Embeddings& batch, const Limits& limits);

  EmbedRequest request_;
  std::size_t request_bytes_;
  std::vector<std::span<const std::string>> batches_;
  std::size_t taken_ = 0;
  std::size_t dimensions_ = 0;
};

}  // namespace cochat::backends
