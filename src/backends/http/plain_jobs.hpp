#pragma once

#include <cochat/embeddings.hpp>
#include <span>
#include <string>
#include <vector>

#include "backends/http/upstream.hpp"
#include "base/errors.hpp"
#include "base/json_access.hpp"
#include "values/embed_batches.hpp"
#include "values/request_weight.hpp"
#include "wire/reply/body_decoder.hpp"

namespace cochat::backends {

/// The base of what `ChatJob` is for a chat call, for a request that is seldom refused for its
/// form.
struct PlainJob {
  static std::optional<AdaptInfo> adapt(const Error&, transport::Request&) { return std::nullopt; }
  static Error with_refusals(const Error& error) { return error; }
  static void accept() {}
};

/// A call that sends one request, and gets one value.
template <class Value>
struct ValueJob : PlainJob {
  using Item = Value;
  using MakeRequest = std::function<transport::Request(const Endpoint&, const Headers&)>;

  ValueJob(MakeRequest make_request, Value (*decode)(const JsonNode&))
      : make_request(std::move(make_request)), decode(decode) {}

  transport::Request take_request(const Upstream& upstream, const CallOptions& options) {
    return std::exchange(make_request, nullptr)(upstream.endpoint_for(options), options.headers);
  }
  static bool has_more() { return false; }
  static std::size_t held_bytes() { return 0; }

  wire::BodyDecoder<Item> make_decoder(const Upstream& upstream,
                                       const std::shared_ptr<MemoryAccount>& memory) const {
    return {decode, upstream.config.limits, memory};
  }

  MakeRequest make_request;
  Value (*decode)(const JsonNode& body);
};

/// Asks for one page of the list of models after another. Each gives an item.
class ModelsJob : public PlainJob {
 public:
  using Item = std::vector<ModelInfo>;

  transport::Request take_request(const Upstream& upstream, const CallOptions& options) {
    constexpr int max_pages = 100;
    if (++pages_ > max_pages) throw reply_error("the list of models has no end");
    std::shared_ptr<const transport::Target> target = upstream.endpoint_for(options).target_for(
        upstream.dialect, wire::Operation::list_models, "", options.headers);
    if (!has_more()) return {std::move(target), ""};
    transport::Url url = target->url;
    url.add_parameter(upstream.dialect.page_token.second, next_page_);
    return {
        std::make_shared<const transport::Target>(std::move(url), target->headers, target->proxy),
        ""};
  }

  bool has_more() const noexcept { return !next_page_.empty(); }
  static std::size_t held_bytes() { return 0; }

  wire::BodyDecoder<Item> make_decoder(const Upstream& upstream,
                                       const std::shared_ptr<MemoryAccount>& memory) {
    const auto decode = [this, &upstream](const JsonNode& body) {
      Item page = upstream.dialect.decode_models(body);
      if (const std::string_view name = upstream.dialect.page_token.first; !name.empty())
        next_page_ = text_of(member(&body, name));
      return page;
    };
    return {decode, upstream.config.limits, memory};
  }

 private:
  std::string next_page_;
  int pages_ = 0;
};

/// Sends texts, in one batch after another if the server wants fewer. Each gives an item.
class EmbedJob : public PlainJob {
 public:
  using Item = Embeddings;

  /// `request` has texts.
  EmbedJob(EmbedRequest&& request, const Limits& limits)
      : request_(std::move(request)),
        request_bytes_(values::weight_of(request_)),
        vectors_(request_.texts.size(), limits.answer_bytes) {}

  /// The request of the next batch.
  transport::Request take_request(const Upstream& upstream, const CallOptions& options) {
    upstream_ = &upstream;
    if (request_.model.empty()) request_.model = upstream.config.model;
    const wire::Dialect& dialect = upstream.dialect;
    if (dialect.route_embed != nullptr)
      request_.batch_size =
          std::min(request_.batch_size, dialect.route_embed(request_.model).max_texts);
    if (batches_.empty()) batches_ = values::batches_of(request_);
    if (dialect.encode_embed == nullptr) {
      throw values::no_embeddings_error("the dialect \"" + std::string(dialect.name) +
                                        "\" has no embeddings: use a client of another for them");
    }
    return {upstream.endpoint_for(options).target_for(dialect, wire::Operation::embed,
                                                      request_.model, options.headers),
            dialect.encode_embed(request_, batches_[taken_++])};
  }

  /// If `refusal` asks for fewer texts, halves the batch in `sent` and all that follow it.
  std::optional<AdaptInfo> adapt(const Error& refusal, transport::Request& sent) {
    const std::size_t size = (batches_[taken_ - 1].size() + 1) / 2;
    if (!upstream_->config.adapt || batches_[taken_ - 1].size() == 1 ||
        !asks_for_smaller_batch(Refusal(refusal, sent.body)))
      return std::nullopt;
    const auto before = std::exchange(batches_, {});
    for (std::span<const std::string> rest : std::span(before).subspan(taken_ - 1)) {
      for (; !rest.empty(); rest = rest.subspan(batches_.back().size()))
        batches_.push_back(rest.first(std::min(size, rest.size())));
    }
    taken_ = 1;
    sent.body = upstream_->dialect.encode_embed(request_, batches_.front());
    return AdaptInfo("in batches of " + std::to_string(size), refusal);
  }

  bool has_more() const noexcept { return taken_ < batches_.size(); }
  /// After the first batch, that includes the vectors of all.
  std::size_t held_bytes() const noexcept { return request_bytes_ + vectors_.weight(); }

  wire::BodyDecoder<Item> make_decoder(const Upstream& upstream,
                                       const std::shared_ptr<MemoryAccount>& memory) {
    const auto decode = [this, &upstream](const JsonNode& body) {
      Embeddings batch = upstream.dialect.decode_embeddings(body, batches_[taken_ - 1].size());
      vectors_.add(batch);
      return batch;
    };
    return {decode, upstream.config.limits, memory};
  }

 private:
  const Upstream* upstream_ = nullptr;
  EmbedRequest request_;
  std::size_t request_bytes_;
  std::vector<std::span<const std::string>> batches_;
  std::size_t taken_ = 0;
  values::VectorCheck vectors_;
};

}  // namespace cochat::backends
