#include "client/embed_parts.hpp"

#include <cochat/detail/ready_queue.hpp>
#include <map>

#include "base/callbacks.hpp"
#include "policy/deadlines.hpp"
#include "values/embed_batches.hpp"
#include "values/usage_report.hpp"

namespace cochat::client {
namespace {

using Texts = std::span<const std::string>;

/// The steps of `embed_in_parts()` between its waits.
class PartSender {
 public:
  PartSender(std::shared_ptr<Backend> backend, EmbedCall& call, std::vector<Texts> batches,
             CallOptions&& options, GeneratorControl body)
      : backend_(std::move(backend)),
        request_bytes_(values::weight_of(call)),
        texts_(std::move(call.texts)),
        call_(&call),
        batches_(std::move(batches)),
        options_(std::move(options)),
        memory_(options_.on_buffer
                    ? std::make_shared<BufferAccount>(std::exchange(options_.on_buffer, nullptr))
                    : nullptr),
        held_(memory_),
        vectors_(texts_.size(), call.max_bytes.value_or(SIZE_MAX)),
        deadlines_(options_.timeouts, Timeouts(), Clock::now()),
        ready_(body) {
    held_.resize(request_bytes_);
  }

  void cancel() noexcept {
    for (auto& [number, part] : running_) part.cancel();
  }

  /// A part that has ended, if there is one. Throws once a failure has left nothing in flight.
  std::optional<Embeddings> advance() {
    while (true) {
      if (const std::optional<std::size_t> number = ready_.pop()) {
        if (std::optional<Embeddings> part = take(*number)) return part;
      } else if (!failure_ && sent_ < batches_.size() && running_.size() < width_) {
        send(sent_++);
      } else if (!running_.empty() && Clock::now() >= deadlines_.nearest()) {
        throw deadlines_.error(detail::UpstreamClock(Clock::time_point::min()));
      } else {
        if (failure_ && running_.empty()) std::rethrow_exception(failure_);
        return std::nullopt;
      }
    }
  }
  bool has_ended() const { return running_.empty() && (failure_ || sent_ == batches_.size()); }
  asio::awaitable<bool> wait() { return ready_.wait(deadlines_.nearest()); }

 private:
  static async_generator<Embeddings> part_of(std::shared_ptr<Backend> backend, EmbedRequest request,
                                             CallOptions options) {
    Embeddings part = co_await backend->embed(std::move(request), std::move(options));
    co_yield std::move(part);
  }

  void send(std::size_t number) {
    EmbedRequest request = static_cast<const EmbedRequest&>(*call_);
    request.texts.assign(batches_[number].begin(), batches_[number].end());
    CallOptions options = options_;
    if (memory_) {
      options.on_buffer = [held = std::make_shared<Reservation>(memory_),
                           memory = memory_](std::size_t bytes) {
        held->resize(bytes);
        memory->catch_up();
      };
    }
    const auto place =
        running_.emplace(number, part_of(backend_, std::move(request), std::move(options)));
    ready_.watch(place.first->second, number);
  }

  std::optional<Embeddings> take(std::size_t number) try {
    auto ended = running_.extract(number);
    Embeddings part = detail::ReadyQueue::take(ended.mapped()).value();
    if (part.vectors.size() != batches_[number].size()) {
      throw reply_error("the backend gave " + std::to_string(part.vectors.size()) +
                        " embeddings for " + std::to_string(batches_[number].size()) + " texts");
    }
    vectors_.add(part);
    if (call_->max_bytes) held_.resize(request_bytes_ + vectors_.weight());
    part.first = batches_[number].data() - texts_.data();
    deadlines_.note_output();
    width_ = call_->concurrency;
    return part;
  } catch (...) {
    if (!failure_) failure_ = std::current_exception();
    return std::nullopt;
  }

  std::shared_ptr<Backend> backend_;
  std::size_t request_bytes_;
  std::vector<std::string> texts_;
  const EmbedCall* call_;  // Without its texts.
  std::vector<Texts> batches_;
  CallOptions options_;
  std::shared_ptr<BufferAccount> memory_;  // Null if nobody asks.
  Reservation held_;
  values::VectorCheck vectors_;
  policy::Deadlines deadlines_;
  detail::ReadyQueue ready_;
  std::map<std::size_t, async_generator<Embeddings>> running_;
  std::size_t sent_ = 0;
  std::size_t width_ = 1;  // The first part tries the key, and tells the size of the vectors.
  std::exception_ptr failure_;
};

}  // namespace

async_generator<Embeddings> embed_in_parts(std::shared_ptr<Backend> backend, EmbedCall call,
                                           CallOptions options) {
  std::vector<Texts> batches;
  if (call.texts.size() > 1) batches = values::batches_of(call);
  if (batches.size() <= 1) {
    EmbedRequest& request = call;
    Embeddings all = co_await backend->embed(std::move(request), std::move(options));
    co_yield std::move(all);
    co_return;
  }
  const GeneratorControl self = co_await this_generator;
  PartSender sender(std::move(backend), call, std::move(batches), std::move(options), self);
  self.on_cancel([&sender] { sender.cancel(); });
  while (true) {
    if (std::optional<Embeddings> part = sender.advance()) {
      co_yield std::move(*part);
    } else if (sender.has_ended()) {
      break;
    } else {
      co_await sender.wait();
    }
  }
}

asio::awaitable<Embeddings> join_parts(async_generator<Embeddings> parts) {
  Embeddings all;
  COCHAT_FOR_CO_AWAIT(Embeddings&& part, parts) {
    all.model = std::move(part.model);
    values::add_usage(all.usage, part.usage);
    all.vectors.resize(std::max(all.vectors.size(), part.first + part.vectors.size()));
    std::ranges::move(part.vectors, std::span(all.vectors).subspan(part.first).begin());
  }
  co_return all;
}

}  // namespace cochat::client
