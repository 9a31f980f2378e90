#include <boost/asio/post.hpp>
#include <cochat/detail/blocking_call.hpp>
#include <cochat/detail/generator_state.hpp>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>

#include "async/wakeup.hpp"

// `co_spawn` on the pool would be shorter. But in Boost 1.81 it queues a cancellation there, with a
// bare pointer to a signal that may be gone by the time it runs.

namespace cochat {
namespace async {
namespace {

/// What the pool's thread and the waiting coroutine share.
class PoolJob {
 public:
  using Work = std::function<void(std::stop_token)>;

  /// Both must live until `abandon()` has returned.
  PoolJob(const Work& work, Wakeup& waiter, bool may_stop_early)
      : work_(&work), waiter_(&waiter), may_stop_early_(may_stop_early) {}

  void run() {
    std::unique_lock lock(mutex_);
    if (state_ != State::queued) return;
    state_ = State::running;
    lock.unlock();
    try {
      (*work_)(stop_.get_token());
    } catch (...) {
      failure_ = std::current_exception();
    }
    lock.lock();
    end(may_stop_early_ && stop_.stop_requested() ? State::cancelled : State::finished);
  }

  /// Keeps the work from starting, if it has not.
  void skip() {
    const std::lock_guard lock(mutex_);
    if (state_ == State::queued) end(State::cancelled);
  }

  void cancel() {
    skip();
    stop_.request_stop();
  }

  /// Blocks while the work runs, as it may when the coroutine is destroyed with its context.
  void abandon() {
    cancel();
    std::unique_lock lock(mutex_);
    has_stopped_.wait(lock, [this] { return state_ != State::running; });
  }

  bool has_ended() {
    const std::lock_guard lock(mutex_);
    return state_ == State::finished || state_ == State::cancelled;
  }

  /// Call it once the work has ended.
  void throw_failure() {
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
    if (state_ == State::cancelled) detail::throw_aborted();
  }

 private:
  enum class State { queued, running, finished, cancelled };

  void end(State state) {
    state_ = state;
    waiter_->notify();
    has_stopped_.notify_one();
  }

  const Work* work_;
  Wakeup* waiter_;
  bool may_stop_early_;
  std::mutex mutex_;
  std::condition_variable has_stopped_;
  State state_ = State::queued;
  std::stop_source stop_;
  std::exception_ptr failure_;
};

}  // namespace
}  // namespace async

asio::awaitable<void> detail::await_on_pool(asio::any_io_executor pool,
                                            std::function<void(std::stop_token)> work,
                                            bool may_stop_early) {
  using async::PoolJob;
  const auto wakeup = std::make_shared<async::Wakeup>(co_await asio::this_coro::executor);
  const bool did_throw = co_await asio::this_coro::throw_if_cancelled();
  co_await asio::this_coro::throw_if_cancelled(false);
  const auto job = std::make_shared<PoolJob>(work, *wakeup, may_stop_early);
  const std::shared_ptr<PoolJob> on_leaving(job.get(), [](PoolJob* left) { left->abandon(); });
  // A pool that is destroyed drops what it has queued, which must end the wait too.
  std::shared_ptr<PoolJob> queued(job.get(), [job](PoolJob*) { job->skip(); });
  asio::post(pool, [queued = std::move(queued)] { queued->run(); });
  while (!job->has_ended()) {
    try {
      co_await wakeup->wait();
    } catch (const boost::system::system_error&) {
      job->cancel();
    }
  }
  co_await asio::this_coro::throw_if_cancelled(did_throw);
  job->throw_failure();
}

}  // namespace cochat
