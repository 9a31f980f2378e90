#include "backends/stream_timeouts.hpp"

#include <algorithm>
#include <boost/asio/steady_timer.hpp>
#include <chrono>
#include <cochat/error.hpp>
#include <memory>
#include <optional>
#include <string>
#include <utility>

namespace cochat::backends {
namespace {

/// Cancels a stream when its time is up. Make it with `std::make_shared`.
class StreamWatchdog : public std::enable_shared_from_this<StreamWatchdog> {
 public:
  using Clock = std::chrono::steady_clock;

  StreamWatchdog(const boost::asio::any_io_executor& executor, async_generator<ChatChunk>& stream,
                 const Timeouts& timeouts)
      : timer_(executor),
        stream_(stream),
        idle_(timeouts.idle),
        first_token_at_(after(timeouts.first_token)),
        total_at_(after(timeouts.total)) {}

  void arm() {
    const Clock::time_point step_at = has_output_ ? after(idle_) : first_token_at_;
    const char* name = total_at_ <= step_at ? "total" : has_output_ ? "idle" : "first-token";
    if (total_at_ <= Clock::now()) expire("total");
    timer_.expires_at(std::min(total_at_, step_at));
    timer_.async_wait([weak = weak_from_this(), name, pull = pulls_](boost::system::error_code) {
      const auto self = weak.lock();
      if (self && self->pulls_ == pull) self->expire(name);
    });
  }

  void disarm(const ChatChunk& chunk) {
    ++pulls_;
    timer_.cancel();
    has_output_ = has_output_ || chunk.has_output();
  }

  void throw_if_expired() const {
    if (expired_.empty()) return;
    throw Error(ErrorKind::timeout, "the " + expired_ + " timeout passed");
  }

 private:
  static Clock::time_point after(std::optional<std::chrono::milliseconds> timeout) {
    constexpr std::chrono::hours as_good_as_never(1'000'000);
    return timeout && *timeout < as_good_as_never ? Clock::now() + *timeout
                                                  : Clock::time_point::max();
  }

  void expire(const char* name) {
    expired_ = name;
    stream_.cancel();
  }

  boost::asio::steady_timer timer_;
  async_generator<ChatChunk>& stream_;
  std::optional<std::chrono::milliseconds> idle_;
  Clock::time_point first_token_at_;
  Clock::time_point total_at_;
  std::size_t pulls_ = 0;
  bool has_output_ = false;
  std::string expired_;
};

async_generator<ChatChunk> watched_stream(async_generator<ChatChunk> stream, Timeouts timeouts) {
  const boost::asio::any_io_executor executor = co_await boost::asio::this_coro::executor;
  const auto watchdog = std::make_shared<StreamWatchdog>(executor, stream, timeouts);
  try {
    watchdog->arm();
    COCHAT_FOR_CO_AWAIT(ChatChunk chunk, stream) {
      watchdog->disarm(chunk);
      co_yield std::move(chunk);
      watchdog->arm();
    }
  } catch (const Error&) {
    watchdog->throw_if_expired();
    throw;
  }
}

}  // namespace

async_generator<ChatChunk> with_timeouts(async_generator<ChatChunk> stream,
                                         const Timeouts& timeouts) {
  if (!timeouts.first_token && !timeouts.idle && !timeouts.total) return stream;
  return watched_stream(std::move(stream), timeouts);
}

}  // namespace cochat::backends
