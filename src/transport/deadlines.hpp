#pragma once

#include <chrono>
#include <cochat/error.hpp>
#include <cochat/options.hpp>
#include <functional>

#include "transport/watchdog.hpp"

namespace cochat::transport {

/// The four timeouts of one call. It calls `interrupt` when the nearest passes; whoever sees an
/// operation aborted by that throws `error()`.
class Deadlines {
 public:
  /// The timeouts of `call` replace those of `client`. The total one starts now.
  Deadlines(const boost::asio::any_io_executor& executor, const Timeouts& call,
            const Timeouts& client, std::function<void()> interrupt,
            std::shared_ptr<Watchdog::Spare> spare);

  /// Starts the connect timeout, in place of the one that was running.
  void begin_connecting();
  /// Starts the first-token timeout likewise.
  void begin_request();
  /// Bounds a wait by `span`, or by the timeouts that are running if they are nearer.
  void shorten(std::chrono::milliseconds span);
  /// Leaves only the total timeout running.
  void end_attempt();

  /// Says that an item goes to the consumer, whose time until `before_read()` is not counted.
  void handing_over(bool is_data, bool is_output) noexcept {
    has_handed_over_ = true;
    has_new_data_ |= is_data;
    if (is_output) phase_due_ = Clock::time_point::max();
  }
  /// Throws `error()` if a timeout has passed, as it may though every read is quick.
  void before_read(Clock::time_point last_read);

  Clock::time_point nearest() const noexcept {
    return std::min({phase_due_, idle_due_, total_due_});
  }
  /// The time left of the total timeout.
  std::chrono::milliseconds time_left() const;
  /// Names the nearest timeout.
  Error error() const;

 private:
  void begin_phase(std::chrono::milliseconds span);

  Clock::time_point phase_due_ = Clock::time_point::max();  // Connect or first token.
  Clock::time_point idle_due_ = Clock::time_point::max();
  Clock::time_point total_due_;
  std::chrono::milliseconds idle_;
  bool is_connecting_ = true;
  bool has_handed_over_ = false;
  bool has_new_data_ = false;
  Watchdog watchdog_;
  std::chrono::milliseconds connect_;
  std::chrono::milliseconds first_token_;
  std::chrono::milliseconds total_;
};

}  // namespace cochat::transport
