#include "transport/http2/session_pool.hpp"

#include <algorithm>
#include <boost/asio/this_coro.hpp>

namespace cochat::transport::http2 {

SessionPool::Lease::Lease(SessionPool& pool, Origin& origin, Entry* entry)
    : pool_(pool.shared_from_this()), origin_(&origin), entry_(entry) {
  ++(entry != nullptr ? entry->leases : origin.connecting);
  if (entry == nullptr) origin.last_connect = Clock::now();
}

SessionPool::Lease::~Lease() {
  if (!pool_) return;
  std::list<Entry> unwanted;  // They close after the mutex is released.
  const std::lock_guard lock(pool_->mutex_);
  --(entry_ != nullptr ? entry_->leases : origin_->connecting);
  if (entry_ != nullptr && entry_->leases == 0) {
    entry_->idle_since = Clock::now();
    // TLS 1.3 refuses a client's certificate only after the handshake.
    if (!entry_->has_settings && !entry_->session->takes_requests()) ++origin_->failures;
  }
  pool_->serve_waiting();
  unwanted = pool_->take_unwanted();
}

void SessionPool::Lease::start_session(const asio::any_io_executor& executor,
                                       std::unique_ptr<Connection> connection) {
  const auto on_limit = [weak = std::weak_ptr(pool_)] {
    const auto pool = weak.lock();
    if (!pool) return;
    const std::lock_guard lock(pool->mutex_);
    pool->serve_waiting();
  };
  const auto session =
      std::make_shared<Session>(executor, std::move(connection), pool_->settings_, on_limit);
  const std::lock_guard lock(pool_->mutex_);
  entry_ = &origin_->entries.emplace_back(Entry{session, 1, {}});
  --origin_->connecting;
  pool_->serve_waiting();
}

void SessionPool::Lease::note_http1() {
  const std::lock_guard lock(pool_->mutex_);
  origin_->speaks_only_http1 = true;
}

void SessionPool::Lease::note_failure() {
  const std::lock_guard lock(pool_->mutex_);
  ++origin_->failures;
}

bool SessionPool::speaks_only_http1(const std::string& origin) {
  const std::lock_guard lock(mutex_);
  const auto found = origins_.find(origin);
  return found != origins_.end() && found->second.speaks_only_http1;
}

std::size_t SessionPool::stream_limit(const std::string& origin) {
  const std::lock_guard lock(mutex_);
  const auto found = origins_.find(origin);
  return found == origins_.end() || found->second.speaks_only_http1 ? 0
                                                                    : found->second.stream_limit;
}

asio::awaitable<SessionPool::Lease> SessionPool::acquire(const std::string& origin,
                                                         Clock::time_point deadline) {
  const asio::any_io_executor executor = co_await asio::this_coro::executor;
  std::list<Entry> unwanted;
  std::unique_lock lock(mutex_);
  unwanted = take_unwanted();
  Origin& server = origins_[origin];
  if (std::optional<Lease> lease = try_take_lease(server, server.waiting.size() + 1)) {
    lock.unlock();
    co_return std::move(*lease);
  }
  const Clock::duration patience = std::clamp<Clock::duration>(
      (deadline - Clock::now()) / 5, std::chrono::milliseconds(10), std::chrono::seconds(1));
  Clock::time_point late = server.last_connect + patience;
  async::WaitQueue<Lease>::Waiter waiter(server.waiting, lock, executor);
  unwanted.clear();
  while (true) {
    const bool has_lease = co_await waiter.wait(late);
    if (has_lease) co_return waiter.leave().value();
    lock.lock();
    // Its origin may be gone if it has just been served, and then the next wait ends at once.
    if (waiter.is_queued()) late = connect_again_if_late(server, patience);
    lock.unlock();
  }
}

/// One stuck handshake must not fail all the calls behind it. Returns when to look again.
Clock::time_point SessionPool::connect_again_if_late(Origin& origin, Clock::duration patience) {
  if (Clock::now() >= origin.last_connect + patience) {
    origin.waiting.call_next(Lease(*this, origin, nullptr));
  }
  return origin.last_connect + patience;
}

/// For one of so many `calls` that have no lease.
std::optional<SessionPool::Lease> SessionPool::try_take_lease(Origin& origin, std::size_t calls) {
  if (origin.speaks_only_http1) return Lease();
  std::size_t learning = origin.connecting;
  for (Entry& entry : origin.entries) {
    if (!entry.session->takes_requests()) continue;
    // Until a session has its own limit it takes one call: another's limit may be higher.
    const std::size_t limit = entry.session->stream_limit();
    if (entry.leases < std::max<std::size_t>(limit, 1)) return Lease(*this, origin, &entry);
    if (limit == 0) ++learning;
  }
  const bool is_too_little_coming =
      origin.stream_limit != 0 && calls > learning * (origin.stream_limit - 1);
  // Each failure lets two more try, or a thousand calls would learn of an outage one by one.
  if (is_too_little_coming || learning <= origin.failures) return Lease(*this, origin, nullptr);
  return std::nullopt;
}

void SessionPool::serve_waiting() {
  for (auto& [name, origin] : origins_) {
    for (Entry& entry : origin.entries) {
      const std::size_t limit = entry.session->stream_limit();
      if (limit == 0) continue;
      origin.stream_limit = limit;
      if (!std::exchange(entry.has_settings, true)) origin.failures = 0;
    }
    while (!origin.waiting.empty()) {
      std::optional<Lease> lease = try_take_lease(origin, origin.waiting.size());
      if (!lease) break;
      origin.waiting.call_next(std::move(*lease));
    }
    if (origin.connecting == 0 && origin.waiting.empty()) origin.failures = 0;
  }
}

std::list<SessionPool::Entry> SessionPool::take_unwanted() {
  const PoolConfig& config = settings_.pool;
  const Clock::time_point now = Clock::now();
  std::list<Entry> unwanted;
  std::size_t idle = 0;
  for (auto& [name, origin] : origins_) {
    for (auto next = origin.entries.begin(); next != origin.entries.end();) {
      const auto entry = next++;
      if (entry->leases > 0) continue;
      if (!entry->session->takes_requests() ||
          after(entry->idle_since, config.max_idle_time) <= now || ++idle > config.max_idle) {
        unwanted.splice(unwanted.end(), origin.entries, entry);
      }
    }
  }
  // Redirects can lead to any number of origins.
  if (origins_.size() > 64) {
    std::erase_if(origins_, [](const auto& each) {
      const Origin& origin = each.second;
      return origin.entries.empty() && origin.connecting == 0 && origin.waiting.empty();
    });
  }
  return unwanted;
}

}  // namespace cochat::transport::http2
