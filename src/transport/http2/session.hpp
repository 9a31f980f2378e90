#pragma once

#include <atomic>
#include <boost/asio/any_io_executor.hpp>
#include <boost/intrusive/list.hpp>
#include <chrono>
#include <cochat/detail/unique_callback.hpp>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "async/serial.hpp"
#include "async/watchdog.hpp"
#include "transport/http2/framer.hpp"
#include "transport/net/connection.hpp"
#include "transport/transport.hpp"

namespace cochat::transport::http2 {

/// What to call when a stream has changed, and where.
struct Continuation {
  asio::any_io_executor executor;
  detail::UniqueCallback then;
};

/// A stream, and whoever waits for it to change.
struct AwaitedStream : boost::intrusive::list_base_hook<>, Stream {
  Continuation waiter;
};

/// One HTTP/2 connection, which calls on any threads of one context share. It reads only while one
/// of them waits, so only a blocked write keeps `run()` from returning, until the ping fails. All
/// but the last two functions need `lock()`, and so does each stream. No caller is resumed under
/// that lock.
class Session final : public std::enable_shared_from_this<Session>, private Framer::Listener {
 public:
  /// `on_limit` hears, under the lock, that `stream_limit()` has changed.
  Session(const asio::any_io_executor& executor, std::unique_ptr<Connection> connection,
          const Settings& settings, std::function<void()> on_limit);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  [[nodiscard]] std::unique_lock<async::Serial> lock() { return std::unique_lock(*context_.lock); }

  /// Takes in what has come while nobody was reading, such as a GOAWAY, and takes no more
  /// requests if the answer to a probe is overdue.
  void catch_up();

  /// As `Framer`'s, and what they have to say is sent.
  void open(AwaitedStream& stream, const Target& target);
  bool needs_credit(const Stream& stream) const { return framer_.needs_credit(stream); }
  void credit(const Stream& stream);
  void drop(AwaitedStream& stream, bool may_finish) noexcept;

  /// Calls `then` when the stream or the server's limit has changed, or after `wake()`.
  void wait(AwaitedStream& stream, const asio::any_io_executor& executor,
            detail::UniqueCallback then);
  void wake(AwaitedStream& stream);

  bool requires_http1() const noexcept { return framer_.requires_http1(); }

  std::size_t stream_limit() const noexcept { return stream_limit_; }
  bool takes_requests() const noexcept { return takes_requests_; }

 private:
  class ReadHandler;

  void changed(Stream& stream) override;
  void wake_all();
  void read();
  void on_read(boost::system::error_code error, std::size_t size);
  void take_input(bool takes_all) noexcept;
  void receive();
  void flush() noexcept;
  void watch_silence();
  void on_silence();
  void fail(const Error& error);
  void rest_unless_awaited();
  void drop_waiters() noexcept;

  async::SerialContext context_;
  std::unique_ptr<Connection> connection_;
  Framer framer_;
  boost::intrusive::list<AwaitedStream> waiting_;
  Continuation* first_woken_ = nullptr;  // Set while a read is taken in.
  bool resumes_inline_;
  bool is_reading_ = false;
  bool is_writing_ = false;
  bool has_failed_ = false;
  bool has_pinged_ = false;
  std::chrono::milliseconds ping_after_;
  std::optional<Clock::time_point> silent_since_;  // Or when the ping went. It outlasts a rest.
  std::optional<Clock::time_point> probed_at_;     // Until anything comes.
  std::optional<async::Watchdog> silence_;
  std::function<void()> on_limit_;
  std::atomic<std::size_t> stream_limit_ = 0;
  std::atomic<bool> takes_requests_ = true;
};

}  // namespace cochat::transport::http2
