#include <boost/asio/post.hpp>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <optional>
#include <utility>

#include "async/wakeup.hpp"
#include "backends/local/local_model.hpp"

namespace cochat::backends {
namespace {

/// Carries one output at a time from a worker thread to a coroutine.
class OutputChannel {
 public:
  /// What the coroutine finds.
  struct Taken {
    std::optional<Prediction> output;
    bool has_ended = false;
  };

  explicit OutputChannel(async::Wakeup& consumer) : consumer_(&consumer) {}

  bool put(Prediction output) {
    std::unique_lock lock(mutex_);
    has_room_.wait(lock, [this] { return !slot_ || consumer_ == nullptr; });
    if (consumer_ == nullptr) return false;
    slot_ = std::move(output);
    consumer_->notify();
    return true;
  }

  void end(std::exception_ptr failure) {
    const std::lock_guard lock(mutex_);
    has_ended_ = true;
    failure_ = std::move(failure);
    if (consumer_ != nullptr) consumer_->notify();
  }

  /// Throws the worker's failure after its last output.
  Taken take() {
    const std::lock_guard lock(mutex_);
    if (!slot_ && failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
    const bool is_over = has_ended_ && !slot_;
    has_room_.notify_one();
    return {std::exchange(slot_, std::nullopt), is_over};
  }

  /// After this the worker never touches the consumer or its executor.
  void abandon() {
    const std::lock_guard lock(mutex_);
    consumer_ = nullptr;
    has_room_.notify_one();
  }

  bool is_abandoned() {
    const std::lock_guard lock(mutex_);
    return consumer_ == nullptr;
  }

 private:
  std::mutex mutex_;
  std::condition_variable has_room_;
  async::Wakeup* consumer_;
  std::optional<Prediction> slot_;
  std::exception_ptr failure_;
  bool has_ended_ = false;
};

using BlockingWork = std::function<void(const BlockingPredictor::Emit&)>;

void do_work(OutputChannel& channel, const BlockingWork& work) {
  if (channel.is_abandoned()) return;
  std::exception_ptr failure;
  try {
    work([&channel](Prediction output) { return channel.put(std::move(output)); });
  } catch (...) {
    failure = std::current_exception();
  }
  channel.end(std::move(failure));
}

async_generator<Prediction> run_on(asio::any_io_executor worker, BlockingWork work) {
  const auto wakeup = std::make_shared<async::Wakeup>(co_await asio::this_coro::executor);
  const auto channel = std::make_shared<OutputChannel>(*wakeup);
  const auto abandon = [](OutputChannel* left) { left->abandon(); };
  const std::unique_ptr<OutputChannel, decltype(abandon)> on_leaving(channel.get(), abandon);
  asio::post(worker, [channel, work = std::move(work)] { do_work(*channel, work); });
  while (true) {
    OutputChannel::Taken taken = channel->take();
    if (taken.has_ended) break;
    if (taken.output) {
      co_yield std::move(*taken.output);
    } else {
      co_await wakeup->wait();
    }
  }
}

class OffThreadPredictor : public Predictor {
 public:
  OffThreadPredictor(asio::any_io_executor executor, std::shared_ptr<BlockingPredictor> inner)
      : executor_(std::move(executor)), inner_(std::move(inner)) {}

  PredictorDeclaration declare() const override { return inner_->declare(); }

  async_generator<Prediction> predict(PredictorInput input) override {
    return run_on(executor_, [inner = inner_, input = std::move(input)](const auto& emit) {
      inner->predict(input, emit);
    });
  }

 private:
  asio::any_io_executor executor_;
  std::shared_ptr<BlockingPredictor> inner_;
};

asio::awaitable<std::unique_ptr<Predictor>> load_on(asio::any_io_executor executor,
                                                    LocalBackend::BlockingLoader load) {
  const auto result = std::make_shared<std::unique_ptr<BlockingPredictor>>();
  async_generator<Prediction> loading =
      run_on(executor, [result, load](const BlockingPredictor::Emit&) { *result = load(); });
  co_await loading.next();
  if (!*result) co_return nullptr;
  co_return std::make_unique<OffThreadPredictor>(std::move(executor), std::move(*result));
}

}  // namespace

LocalBackend::Loader off_thread(asio::any_io_executor executor, LocalBackend::BlockingLoader load) {
  // The loader is shared, not copied, so that one with state keeps it from try to try.
  auto shared = std::make_shared<LocalBackend::BlockingLoader>(std::move(load));
  return [executor = std::move(executor), shared = std::move(shared)] {
    return load_on(executor, [shared] { return (*shared)(); });
  };
}

}  // namespace cochat::backends
