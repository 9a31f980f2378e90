#include <algorithm>
#include <boost/asio/this_coro.hpp>
#include <cochat/profile_sweep.hpp>
#include <ctime>
#include <exception>
#include <stop_token>
#include <utility>

#include "async/single.hpp"
#include "async/task_group.hpp"
#include "base/errors.hpp"
#include "client/stopwatch.hpp"
#include "profile/load_rules.hpp"
#include "profile/profile_report.hpp"
#include "profile/request_source.hpp"
#include "profile/run_settings.hpp"
#include "profile/sweep_plan.hpp"

namespace cochat {
namespace profiling {
namespace {

/// One phase of a profile: the warm-up or the measurement.
class LoadRun {
 public:
  LoadRun(const asio::any_io_executor& executor, const Client& client, RequestSource& requests,
          ProfileOptions options, std::optional<std::size_t> step)
      : client_(client),
        requests_(requests),
        options_(std::move(options)),
        stop_(std::exchange(options_.call.stop_token, {})),
        step_(step),
        arrivals_(options_.seed),
        tasks_(executor) {}

  asio::awaitable<ProfileReport> run() {
    const std::stop_callback on_stop(stop_, [this] { tasks_.wake(); });
    // Growing the vector in the middle of the run would delay calls.
    report_.records.reserve(options_.duration ? 100'000
                                              : std::min<std::size_t>(options_.requests, 100'000));
    const std::clock_t cpu_at_start = std::clock();
    start_ = Clock::now();
    budget_ = CallBudget(options_, start_);
    try {
      co_await dispatch();
    } catch (const boost::system::system_error& error) {
      if (error.code() != asio::error::operation_aborted) throw;
    }
    report_.duration = Clock::now() - start_;
    report_.client_cpu = std::chrono::duration<double>(
        static_cast<double>(std::clock() - cpu_at_start) / CLOCKS_PER_SEC);
    report_.interrupted =
        report_.records.size() < started_ || budget_.allows(started_, Clock::now());
    tasks_.cancel();
    report_.records.shrink_to_fit();
    report_.loop_lag = loop_lag_.take();
    co_return std::move(report_);
  }

 private:
  bool has_more() const {
    return budget_.allows(started_, Clock::now()) && !stop_.stop_requested();
  }

  asio::awaitable<void> dispatch() {
    for (std::size_t i = 0; !options_.rate && i < options_.concurrency && has_more(); ++i) {
      tasks_.spawn(caller(Clock::now()));
    }
    if (options_.rate) next_arrival_ = start_;
    loop_lag_ = LoopLag(Clock::now());
    for (start_arrivals(); !stop_.stop_requested(); start_arrivals()) {
      if (tasks_.size() == 0 && !has_more()) break;
      const Clock::time_point deadline = std::min(next_arrival_, loop_lag_.next_tick());
      co_await tasks_.wait(deadline);
      loop_lag_.wake(Clock::now());
    }
    tasks_.rethrow_failure();
  }

  /// Starts the calls of an open loop that are due.
  void start_arrivals() {
    if (std::exchange(is_starting_, true)) return;
    while (has_more() && next_arrival_ <= Clock::now()) {
      tasks_.spawn(caller(next_arrival_));
      next_arrival_ += arrivals_.next_gap(*options_.rate);
    }
    if (!has_more()) next_arrival_ = end_of_time;
    is_starting_ = false;
  }

  /// Makes one call in an open loop, and one after another in a closed one.
  async::TaskGroup::Task caller(Clock::time_point due) {
    do {
      ProfileRecord record;
      record.index = started_++;
      record.step = step_;
      report_.peak_concurrency = std::max(report_.peak_concurrency, ++open_);
      ChatRequest request = requests_.next();
      client::Stopwatch watch;
      std::exception_ptr failure;
      try {
        if (options_.stream) {
          async_generator<ChatChunk> stream = client_.stream(std::move(request), options_.call);
          while (const std::optional<ChatChunk> chunk = co_await stream.next()) {
            watch.add(*chunk);
            // The timer waits its turn behind every socket that is ready, and an arrival must not.
            if (chunk->received_at() >= next_arrival_) start_arrivals();
          }
        } else {
          const ChatCompletion whole = co_await client_.complete(std::move(request), options_.call);
          watch.add(whole);
        }
      } catch (...) {
        failure = std::current_exception();
      }
      --open_;
      record.timing = watch.finish(failure);
      if (failure) record.timing.end.error = Error::from(failure);
      record.due = due - start_;
      record.dispatch_lag = watch.start() - due;
      due = Clock::now();
      keep(std::move(record));
    } while (!options_.rate && has_more());
  }

  void keep(ProfileRecord record) {
    record.is_good = is_good(record.timing, options_);
    budget_.count(record, Clock::now());
    if (options_.on_record) options_.on_record(record);
    report_.records.push_back(std::move(record));
  }

  const Client& client_;
  RequestSource& requests_;
  ProfileOptions options_;
  std::stop_token stop_;
  std::optional<std::size_t> step_;
  Arrivals arrivals_;
  Clock::time_point next_arrival_ = end_of_time;
  bool is_starting_ = false;
  LoopLag loop_lag_{Clock::now()};
  std::size_t started_ = 0;
  std::size_t open_ = 0;
  Clock::time_point start_;
  CallBudget budget_{options_, start_};
  ProfileReport report_;
  async::TaskGroup tasks_;
};

void require(bool holds, std::string_view message) {
  if (!holds) throw request_error(message);
}

/// One run with its warm-up, as `profile()` describes it. Await it within `async::in_series()`.
asio::awaitable<ProfileReport> measure(const Client& client, RequestSource& requests,
                                       ProfileOptions options, std::optional<std::size_t> step) {
  require(!requests.all().empty(), "a profile needs a request to send");
  require(options.concurrency > 0, "a profile's concurrency must be at least 1");
  require(options.rate.value_or(1) > 0, "a profile's rate must be above 0");
  require(!options.duration || options.duration->count() > 0,
          "a profile's duration must be above 0");
  const asio::any_io_executor executor = co_await asio::this_coro::executor;
  const RunSettings settings(options, requests.all());
  ProfileOptions unmeasured = options;
  unmeasured.requests = options.warmup;
  unmeasured.duration.reset();
  unmeasured.on_record = nullptr;
  LoadRun warmup(executor, client, requests, std::move(unmeasured), step);
  ProfileReport report;
  const ProfileReport discarded = co_await warmup.run();
  report.interrupted = discarded.interrupted;
  if (!report.interrupted) {
    LoadRun measurement(executor, client, requests, options, step);
    report = co_await measurement.run();
  }
  report.settings = settings.to_object();
  report.load = load_of(options);
  summarise(report);
  add_load_warnings(report, options, requests.has_repeated());
  // A server that refuses streams, say, is measured on other requests than the user thinks.
  for (const std::string& change : settings.changes()) {
    report.warnings.push_back("after a refusal, requests were sent " + change);
  }
  co_return report;
}

asio::awaitable<ProfileReport> measure_once(Client client, std::vector<ChatRequest> requests,
                                            ProfileOptions options) {
  RequestSource source(std::move(requests), options.prompt_tokens);
  ProfileReport report = co_await measure(client, source, std::move(options), std::nullopt);
  co_return report;
}

asio::awaitable<SweepReport> run_sweep(Client client, std::vector<ChatRequest> requests,
                                       SweepOptions options) {
  require(options.max_load >= load_of(options.profile),
          "a sweep's highest load must not be below its first");
  RequestSource source(std::move(requests), options.profile.prompt_tokens);
  SweepPlan plan(options);
  SweepReport sweep;
  while (std::optional<ProfileOptions> step = plan.next()) {
    const std::size_t place = sweep.steps.size();
    if (options.on_step_start) options.on_step_start(*step);
    try {
      ProfileReport report = co_await measure(client, source, std::move(*step), place);
      sweep.steps.push_back(std::move(report));
      sweep.interrupted = sweep.steps.back().interrupted;
    } catch (const boost::system::system_error& error) {
      if (error.code() != asio::error::operation_aborted) throw;
      sweep.interrupted = true;  // The cancellation came between two steps.
    }
    if (sweep.interrupted) break;
    const ProfileReport& report = sweep.steps.back();
    if (options.on_step_end) options.on_step_end(report);
    plan.record(report);
    // A wrong key or model fails at every load.
    if (!plan.search().best() && report.failed == report.records.size()) break;
  }
  summarise_sweep(sweep, plan.search(), options);
  co_return sweep;
}

}  // namespace
}  // namespace profiling

asio::awaitable<ProfileReport> profile(Client client, std::vector<ChatRequest> requests,
                                       ProfileOptions options) {
  return async::in_series(
      profiling::measure_once(std::move(client), std::move(requests), std::move(options)));
}

asio::awaitable<SweepReport> profile_sweep(Client client, std::vector<ChatRequest> requests,
                                           SweepOptions options) {
  return async::in_series(
      profiling::run_sweep(std::move(client), std::move(requests), std::move(options)));
}

}  // namespace cochat
