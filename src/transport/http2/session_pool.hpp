#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/awaitable.hpp>
#include <cstddef>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "async/wait_queue.hpp"
#include "transport/http2/session.hpp"

namespace cochat::transport::http2 {

/// Shares sessions among calls, and decides which call opens another. Only one connects until it is
/// known whether the server speaks HTTP/2, and how many streams it takes; then only as many as the
/// waiting calls need, and one more whenever those are late. Thread-safe, and it takes no session's
/// lock under its own.
class SessionPool : public std::enable_shared_from_this<SessionPool> {
  struct Entry;
  struct Origin;

 public:
  /// A call's place on a session, or its turn to open a connection, or else the word that the
  /// server speaks only HTTP/1.1.
  class Lease {
   public:
    Lease(Lease&&) noexcept = default;
    Lease& operator=(Lease&&) = delete;
    ~Lease();

    Session* session() const noexcept { return pool_ && entry_ ? entry_->session.get() : nullptr; }

    /// If so, the holder calls one of the next three, unless it is cancelled.
    bool must_connect() const noexcept { return pool_ && entry_ == nullptr; }
    void start_session(const asio::any_io_executor& executor,
                       std::unique_ptr<Connection> connection);
    void note_http1();
    void note_failure();

   private:
    friend SessionPool;
    Lease() = default;
    Lease(SessionPool& pool, Origin& origin, Entry* entry);

    std::shared_ptr<SessionPool> pool_;
    Origin* origin_ = nullptr;
    Entry* entry_ = nullptr;
  };

  explicit SessionPool(Settings settings) : settings_(std::move(settings)) {}

  /// `deadline` is that of connecting. Enforcing it is the caller's job.
  asio::awaitable<Lease> acquire(const std::string& origin,
                                 Clock::time_point deadline = end_of_time);

  bool speaks_only_http1(const std::string& origin);
  /// That of the latest session, or 0 if there was none or HTTP/1.1 is used now.
  std::size_t stream_limit(const std::string& origin);

 private:
  struct Entry {
    std::shared_ptr<Session> session;
    std::size_t leases = 0;
    Clock::time_point idle_since;
    bool has_settings = false;  // Only with them has connecting succeeded.
  };

  struct Origin {
    bool speaks_only_http1 = false;
    std::size_t stream_limit = 0;
    std::size_t connecting = 0;
    std::size_t failures = 0;  // To connect, since a success or a time when no call was waiting.
    Clock::time_point last_connect;
    std::list<Entry> entries;
    async::WaitQueue<Lease> waiting;
  };

  // These need the mutex.
  std::optional<Lease> try_take_lease(Origin& origin, std::size_t calls);
  void serve_waiting();
  Clock::time_point connect_again_if_late(Origin& origin, Clock::duration patience);
  [[nodiscard]] std::list<Entry> take_unwanted();

  const Settings settings_;
  std::mutex mutex_;
  std::map<std::string, Origin> origins_;
};

}  // namespace cochat::transport::http2
