#pragma once

#include <cochat/timing.hpp>
#include <exception>

#include "base/time.hpp"
#include "client/call_recorder.hpp"

namespace cochat::client {

/// Builds the `Timing` of a call that starts when this is made. It adds to a `CallRecorder` the
/// time of each chunk, which no other call should pay memory for.
class Stopwatch {
 public:
  Stopwatch();

  Clock::time_point start() const { return start_; }
  void add(const ChatChunk& chunk);
  void add(const ChatCompletion& whole) { recorder_.see(whole); }
  /// Each of these ends the call, and may be used once.
  Timing finish(const std::exception_ptr& failure = nullptr);
  Timing cancel();

 private:
  Timing timing_;
  CallRecorder recorder_;
  Clock::time_point start_;
  Clock::time_point last_chunk_;
  Clock::time_point last_output_;
};

}  // namespace cochat::client
