#pragma once

#include <chrono>
#include <cochat/batch.hpp>
#include <cstddef>
#include <deque>
#include <exception>
#include <map>
#include <optional>

#include "base/time.hpp"

namespace cochat::batching {

/// A request on its way through a batch.
struct BatchJob {
  BatchJob(std::size_t index, ChatRequest request) : index(index), request(std::move(request)) {}

  std::size_t index;
  ChatRequest request;
  std::size_t serial = 0;  ///< How many calls were started before this attempt.
  int outages = 0;         ///< How often it was put back because of one.
  bool is_probe = false;
  std::optional<Error> error;  ///< Of its last attempt.
};

/// Decides what a batch sends next and what it gives out. It has no I/O and no clock.
///
/// A failure that may be the server's is held, not reported. If another call then shows that the
/// server works, the failure was the request's own. If more failures follow, the batch pauses.
class BatchSchedule {
 public:
  explicit BatchSchedule(const BatchOptions& options) : options_(options) {}

  bool wants_request() const { return !fresh_ && !has_input_ended_ && !stop_reason_; }
  void add(ChatRequest request) { fresh_.emplace(added_++, std::move(request)); }
  void end_input() { has_input_ended_ = true; }
  /// Starts nothing more.
  void stop(std::exception_ptr reason);
  /// Gives up on the calls that have not ended. The results that waited behind them are still due.
  void cancel();

  /// A call to start now, which must be passed to `finish()` later.
  std::optional<BatchJob> next_job(Clock::time_point now);
  void finish(BatchJob job, BatchResult result, Clock::time_point now);
  /// The next result for the consumer, if it is there.
  std::optional<BatchResult> take();

  /// When `next_job()` will have a probe, if nothing else happens.
  Clock::time_point next_probe() const;
  bool is_done() const;
  const std::exception_ptr& stop_reason() const { return stop_reason_; }

 private:
  struct Pause {
    Clock::time_point began;
    Clock::time_point next_probe;
    bool is_probing = false;
    bool protects_queue = false;  // Whether a request that had not failed before was a probe.
    int failed_probes = 0;
  };

  std::optional<BatchJob> choose_job(Clock::time_point now);
  std::optional<BatchJob> take_fresh();
  void hold(BatchJob job, Clock::time_point now);
  void probe_failed(const Error& error, Clock::time_point now);
  void server_answered();
  void report(BatchResult result);
  void report_all(std::deque<BatchJob>& jobs);

  const BatchOptions& options_;
  std::optional<BatchJob> fresh_;
  std::deque<BatchJob> held_;
  std::deque<BatchJob> put_back_;
  std::map<std::size_t, BatchResult> ready_;  // By their place in the output.
  std::size_t added_ = 0;
  std::size_t started_ = 0;
  std::size_t running_ = 0;
  std::size_t reported_ = 0;
  std::size_t given_ = 0;
  int failures_in_a_row_ = 0;
  std::size_t first_witness_ = 0;  // Calls with a lower serial prove nothing about the server now.
  std::size_t resumed_at_ = 0;     // The first serial after the last pause.
  bool has_input_ended_ = false;
  bool is_cancelled_ = false;
  std::optional<Pause> pause_;
  std::exception_ptr stop_reason_;
};

}  // namespace cochat::batching
