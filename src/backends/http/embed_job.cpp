#include "backends/http/embed_job.hpp"

#include "base/limit_error.hpp"

namespace cochat::backends {

transport::Request EmbedJob::take_request(const Upstream& upstream, const CallOptions& options) {
  if (request_.model.empty()) request_.model = upstream.config.model;
  if (batches_.empty()) batches_ = values::batches_of(request_);
  const wire::Dialect& dialect = upstream.dialect;
  if (dialect.paths.embed.empty()) {
    throw values::no_embeddings_error("the dialect \"" + std::string(dialect.name) +
                                      "\" has no embeddings: use a client of another for them");
  }
  return {upstream.endpoint_for(options).target_for(dialect, wire::Operation::embed, request_.model,
                                                    options.headers),
          dialect.encode_embed(request_, batches_[taken_++])};
}

wire::BodyDecoder<Embeddings> EmbedJob::make_decoder(const Upstream& upstream,
                                                     const std::shared_ptr<MemoryAccount>& memory) {
  const Limits& limits = upstream.config.limits;
  const auto decode = [this, &upstream, &limits](const boost::json::value& body) {
    Embeddings batch = upstream.dialect.decode_embeddings(body, batches_[taken_ - 1].size());
    check_size(batch, limits);
    return batch;
  };
  return {decode, limits, memory};
}

/// The first vector tells the size of the whole answer, before the rest of it is paid for.
void EmbedJob::check_size(const Embeddings& batch, const Limits& limits) {
  for (const std::vector<float>& vector : batch.vectors) {
    if (dimensions_ == 0) dimensions_ = vector.size();
    if (vector.size() == dimensions_) continue;
    throw Error(ErrorKind::malformed,
                "the embeddings differ in length: " + std::to_string(dimensions_) + " and " +
                    std::to_string(vector.size()));
  }
  if (dimensions_ * sizeof(float) > limits.answer_bytes / request_.texts.size()) {
    throw limit_error("the embeddings of all texts", "answer_bytes", limits.answer_bytes);
  }
}

}  // namespace cochat::backends
