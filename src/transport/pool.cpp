#include "transport/pool.hpp"

#include <algorithm>
#include <optional>

namespace cochat::transport {

namespace asio = boost::asio;

/// A call's turn in one of the queues. The pool's mutex guards its members.
class Pool::Waiter {
 public:
  Waiter(Pool& pool, Queue& queue, const asio::any_io_executor& executor)
      : pool_(&pool), queue_(&queue), wakeup_(std::make_shared<detail::Wakeup>(executor)) {}
  Waiter(const Waiter&) = delete;
  Waiter& operator=(const Waiter&) = delete;

  ~Waiter() {
    const std::lock_guard lock(pool_->mutex_);
    if (turn_) queue_->erase(*turn_);
    if (holds_place_) pool_->free_place();  // It was cancelled just as its turn came.
  }

  /// Joins the queue if `must_wait()`, which runs under the mutex, says so.
  template <class Condition>
  bool join_if(Condition must_wait) {
    const std::lock_guard lock(pool_->mutex_);
    if (must_wait()) turn_ = queue_->insert(queue_->end(), this);
    return turn_.has_value();
  }

  /// Takes it out of the queue and wakes it. The caller holds the mutex.
  void call(bool gives_place) {
    queue_->erase(*std::exchange(turn_, std::nullopt));
    holds_place_ = gives_place;
    wakeup_->notify();
  }

  asio::awaitable<bool> wait(Clock::time_point deadline) { return wakeup_->wait(deadline); }
  /// Passes the place that it was given on to a lease.
  void hand_over() noexcept { holds_place_ = false; }

 private:
  Pool* pool_;
  Queue* queue_;
  std::shared_ptr<detail::Wakeup> wakeup_;
  std::optional<Queue::iterator> turn_;
  bool holds_place_ = false;
};

Lease::~Lease() {
  if (pool_) pool_->release(*this);
}

void Lease::begin_draining() {
  const std::lock_guard lock(pool_->mutex_);
  is_draining_ = true;
  ++pool_->draining_;
}

asio::awaitable<Lease> Pool::acquire(std::string origin) {
  const asio::any_io_executor executor = co_await asio::this_coro::executor;
  std::unique_lock lock(mutex_);
  const bool has_place = try_take_place();
  const bool may_wait_for_drain = draining_ > 0;
  lock.unlock();
  if (!has_place) {
    Waiter waiter(*this, waiting_for_place_, executor);
    if (waiter.join_if([this] { return !try_take_place(); })) {
      co_await waiter.wait(Clock::time_point::max());
    }
    waiter.hand_over();
  }
  Lease lease(shared_from_this(), std::move(origin));
  lease.connection = take_idle(lease.origin_);
  if (!lease.connection && may_wait_for_drain) {
    Waiter waiter(*this, waiting_for_drain_, executor);
    if (waiter.join_if([this] { return draining_ > waiting_for_drain_.size(); })) {
      co_await waiter.wait(Clock::now() + std::chrono::milliseconds(50));
    }
    lease.connection = take_idle(lease.origin_);
  }
  co_return lease;
}

bool Pool::try_take_place() {
  if (config_.max_connections && active_ >= *config_.max_connections) return false;
  ++active_;
  return true;
}

void Pool::free_place() {
  if (waiting_for_place_.empty()) {
    --active_;
  } else {
    waiting_for_place_.front()->call(true);
  }
}

std::unique_ptr<Connection> Pool::take_idle(const std::string& origin) {
  // One that was in use a moment ago is not worth a system call to check.
  constexpr auto surely_alive = std::chrono::milliseconds(20);
  while (true) {
    std::unique_lock lock(mutex_);
    const Clock::time_point now = Clock::now();
    while (!idle_.empty() && after(idle_.front().since, config_.max_idle_time) <= now)
      idle_.pop_front();
    const auto newest = std::ranges::find(idle_.rbegin(), idle_.rend(), origin, &Idle::origin);
    if (newest == idle_.rend()) return nullptr;
    Idle found = std::move(*newest);
    idle_.erase(std::next(newest).base());
    lock.unlock();
    if (now - found.since < surely_alive || found.connection->is_quiet()) {
      return std::move(found.connection);
    }
  }
}

void Pool::release(Lease& lease) noexcept {
  if (!lease.is_kept_) lease.connection.reset();
  const std::lock_guard lock(mutex_);
  if (lease.connection) {
    idle_.push_back({std::move(lease.origin_), std::move(lease.connection), Clock::now()});
    if (idle_.size() > config_.max_idle) idle_.pop_front();
  }
  if (lease.is_draining_) {
    --draining_;
    if (!waiting_for_drain_.empty()) waiting_for_drain_.front()->call(false);
  }
  free_place();
}

}  // namespace cochat::transport
