#include "batch/batch_schedule.hpp"

#include <string>
#include <utility>

namespace cochat::batching {
namespace {

/// Keeps requests that always get a 500 from pausing the batch again and again.
constexpr int max_outages_per_job = 2;

/// Whether the server is away, whatever the request was.
bool says_server_is_away(const Error& error) { return error.fault() == Fault::upstream; }

bool may_be_outage(const Error& error) {
  // Waiting does not mend a wrong certificate, or a server of another kind.
  if (error.kind() == ErrorKind::tls || error.kind() == ErrorKind::malformed) {
    return error.retryable();
  }
  // All calls have the batch's timeouts, so those do not set one request apart.
  return says_server_is_away(error) || error.fault() == Fault::uncertain ||
         (error.fault() == Fault::request && error.kind() == ErrorKind::timeout);
}

bool dooms_every_call(const Error& error) {
  if (error.kind() == ErrorKind::budget) return true;
  // Too little credit for one request will soon be too little for all.
  if (error.kind() == ErrorKind::quota && error.fault() == Fault::request) return true;
  return error.fault() == Fault::account && error.kind() != ErrorKind::rate_limit;
}

BatchJob pop_job(std::deque<BatchJob>& jobs) {
  BatchJob job = std::move(jobs.front());
  jobs.pop_front();
  return job;
}

}  // namespace

void BatchSchedule::stop(std::exception_ptr reason) {
  if (!stop_reason_) stop_reason_ = std::move(reason);
  pause_.reset();
  report_all(held_);
  report_all(put_back_);
}

void BatchSchedule::cancel() {
  is_cancelled_ = true;
  running_ = 0;
  held_.clear();
  put_back_.clear();
  stop(std::make_exception_ptr(Error(ErrorKind::cancelled, "the batch was cancelled")));
}

std::optional<BatchJob> BatchSchedule::next_job(Clock::time_point now) {
  std::optional<BatchJob> job = choose_job(now);
  if (job) {
    job->serial = started_++;
    job->is_probe = pause_.has_value();
    ++running_;
  } else if (!pause_ && running_ == 0 && ready_.count(given_) == 0) {
    report_all(held_);  // No call is coming that could explain them.
  }
  return job;
}

std::optional<BatchJob> BatchSchedule::choose_job(Clock::time_point now) {
  const std::size_t unread = options_.order == BatchOrder::as_finished ? ready_.size() : 0;
  if (stop_reason_ || running_ + unread >= options_.concurrency) return std::nullopt;
  if (!pause_) return put_back_.empty() ? take_fresh() : pop_job(put_back_);
  if (now < next_probe()) return std::nullopt;
  pause_->is_probing = true;
  // A request that has not failed yet tells the most: the held ones may be at fault themselves.
  if (std::optional<BatchJob> job = take_fresh()) {
    pause_->protects_queue = true;
    return job;
  }
  return pop_job(held_);
}

std::optional<BatchJob> BatchSchedule::take_fresh() {
  if (!fresh_) return std::nullopt;
  const std::size_t ahead = fresh_->index - given_;
  if (ahead >= options_.concurrency && ahead - options_.concurrency >= options_.max_waiting) {
    return std::nullopt;
  }
  return std::exchange(fresh_, std::nullopt);
}

void BatchSchedule::finish(BatchJob job, BatchResult result, Clock::time_point now) {
  --running_;
  const Error* error = result.error();
  if (error != nullptr && dooms_every_call(*error)) stop(std::make_exception_ptr(*error));
  if (stop_reason_) {
    report(std::move(result));
  } else if (error == nullptr || !may_be_outage(*error)) {
    const bool is_witness =
        job.serial >= first_witness_ && (error == nullptr || error->fault() != Fault::process);
    report(std::move(result));
    if (is_witness || job.is_probe) server_answered();
  } else {
    job.error = *error;
    hold(std::move(job), now);
  }
}

void BatchSchedule::hold(BatchJob job, Clock::time_point now) {
  const OutagePolicy& policy = options_.outage;
  const Error error = *job.error;
  const bool is_probe = job.is_probe && job.serial >= resumed_at_;
  if (policy.failures_to_pause <= 0 || (!is_probe && job.outages >= max_outages_per_job)) {
    report(BatchResult(job.index, error));
    return;
  }
  if (job.serial < resumed_at_) {  // A late victim of an outage that is over.
    ++job.outages;
    put_back_.push_back(std::move(job));
    return;
  }
  held_.push_back(std::move(job));
  // A server that is shutting down still finishes the calls that it has.
  if (says_server_is_away(error)) first_witness_ = started_;
  if (is_probe) {
    probe_failed(error, now);
  } else if (!pause_ && ++failures_in_a_row_ >= policy.failures_to_pause) {
    pause_ = Pause{.began = now, .next_probe = now + policy.probe_interval};
    if (policy.on_pause) policy.on_pause(error);
  }
}

void BatchSchedule::probe_failed(const Error& error, Clock::time_point now) {
  const OutagePolicy& policy = options_.outage;
  pause_->is_probing = false;
  pause_->next_probe = now + policy.probe_interval;
  const auto paused = std::chrono::duration_cast<std::chrono::milliseconds>(now - pause_->began);
  if (paused >= policy.max_pause) {
    const auto seconds = std::chrono::round<std::chrono::seconds>(paused).count();
    stop(std::make_exception_ptr(
        Error(error.kind(),
              "the server still fails after " + std::to_string(seconds) + " s: " + error.what(),
              error.details())));
  } else if (!pause_->protects_queue && !says_server_is_away(error) &&
             ++pause_->failed_probes >= policy.failures_to_pause) {
    // Requests that fail take longest, so they gather at the end of a batch and look like an
    // outage.
    report_all(held_);
    server_answered();
  }
}

void BatchSchedule::server_answered() {
  failures_in_a_row_ = 0;
  if (!pause_) {
    report_all(held_);
    return;
  }
  pause_.reset();
  resumed_at_ = started_;
  while (!held_.empty()) ++put_back_.emplace_back(pop_job(held_)).outages;
  if (options_.outage.on_resume) options_.outage.on_resume();
}

void BatchSchedule::report(BatchResult result) {
  const std::size_t place = options_.order == BatchOrder::input ? result.index() : reported_;
  ++reported_;
  ready_.emplace(place, std::move(result));
}

void BatchSchedule::report_all(std::deque<BatchJob>& jobs) {
  for (const BatchJob& job : jobs) report(BatchResult(job.index, *job.error));
  jobs.clear();
}

std::optional<BatchResult> BatchSchedule::take() {
  if (is_cancelled_ && !ready_.empty()) given_ = ready_.begin()->first;
  auto node = ready_.extract(given_);
  if (!node) return std::nullopt;
  ++given_;
  return std::move(node.mapped());
}

Clock::time_point BatchSchedule::next_probe() const {
  return pause_ && !pause_->is_probing ? pause_->next_probe : end_of_time;
}

bool BatchSchedule::is_done() const {
  if (stop_reason_) return running_ == 0 && ready_.empty();
  return has_input_ended_ && given_ == added_;
}

}  // namespace cochat::batching
