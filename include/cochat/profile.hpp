#pragma once

#include <boost/json/value.hpp>
#include <chrono>
#include <cochat/client.hpp>
#include <cochat/error.hpp>
#include <cochat/options.hpp>
#include <cochat/request.hpp>
#include <cochat/timing.hpp>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cochat {

/// One measured call of a profile.
struct ProfileRecord {
  ProfileRecord() = default;

  std::size_t index = 0;            ///< Its place among the measured calls, from 0.
  std::optional<std::size_t> step;  ///< In a sweep, the place of its run among the steps.
  Timing::Duration due{};           ///< When it should have started, from the start of the run.
  Timing::Duration dispatch_lag{};  ///< How much later it did start.
  Timing timing;                    ///< The call itself.
  bool is_good = false;             ///< Whether it succeeded within the limits.
};

/// What load to make, and how to judge it.
struct ProfileOptions {
  /// Turns retries off: they would hide errors and stretch times.
  ProfileOptions() { call.max_retries = 0; }

  std::size_t requests = 100;  ///< How many calls to measure.
  std::size_t warmup = 0;      ///< How many to make, and wait for, before those.
  /// If set, it replaces `requests`: calls start for this long, and the open ones then finish. The
  /// run ends sooner if its first 100 calls all fail.
  std::optional<std::chrono::milliseconds> duration;
  /// If set, calls go on starting after `duration` until it is clear whether 99% of them meet the
  /// limits, but for at most this long in all. It has no effect without `duration`.
  std::optional<std::chrono::milliseconds> max_duration;
  /// A closed loop: this many calls are open at once, and each that ends starts the next.
  std::size_t concurrency = 1;
  /// If set, an open loop instead: calls start at random, this many a second on average (a
  /// Poisson process), and never wait for earlier ones.
  std::optional<double> rate;
  std::uint64_t seed = 0;  ///< The same seed gives the same arrivals.
  bool stream = true;      ///< Whether to call `stream()` or `complete()`.
  /// If not 0, each call's messages are replaced with one made-up prompt of about this many tokens.
  /// Its first word differs in every call and run, so no prompt cache holds it.
  std::size_t prompt_tokens = 0;

  /// A call counts as good only if its first token comes within this time.
  std::optional<Timing::Duration> max_first_token;
  /// A call counts as good only if it takes at most this long for each output token.
  std::optional<Timing::Duration> max_time_per_output_token;

  /// Members to add to the report's `settings`, or to replace there, such as a name for `server`.
  boost::json::object extra_settings;

  CallOptions call;  ///< The options of each call. Its stop token ends the whole run early.
  /// Is called as each measured call ends. It should be quick. If it throws, the run ends.
  std::function<void(const ProfileRecord&)> on_record;
};

/// A summary of times. Percentiles are interpolated between the two nearest samples.
struct Distribution {
  /// The unit of the figures.
  using Milliseconds = std::chrono::duration<double, std::milli>;

  /// Summarises `samples`, in any order. With none, every figure is 0.
  explicit Distribution(std::vector<Timing::Duration> samples = {});

  /// The samples, in ascending order.
  const std::vector<Timing::Duration>& samples() const noexcept { return samples_; }
  /// The arithmetic mean.
  Milliseconds mean() const noexcept;
  /// The given percentile. 0 is the least sample, and 100 is the greatest.
  Milliseconds percentile(double percent) const noexcept;
  /// How many samples fall in each of `bins` equal parts from the least to the greatest.
  std::vector<std::size_t> histogram(std::size_t bins) const;

 private:
  std::vector<Timing::Duration> samples_;
};

/// What a profile measured. docs/profile.md defines each figure. Times, tokens and rates are those
/// of the calls that succeeded, except for `dispatch_lag` and `loop_lag`.
struct ProfileReport {
  ProfileReport() = default;

  /// The date, server, model, load and limits of the run, as docs/profile.md lists them.
  boost::json::object settings;
  double load = 0;  ///< The rate of an open loop, or the concurrency of a closed one.

  std::vector<ProfileRecord> records;       ///< Each measured call that ended, by index.
  std::size_t failed = 0;                   ///< How many of them failed.
  std::map<ErrorKind, std::size_t> errors;  ///< The same, by kind.
  bool interrupted = false;                 ///< Whether the run was ended early.
  std::size_t peak_concurrency = 0;         ///< The most calls that were open at once.

  std::chrono::duration<double> duration{};    ///< The run's length, without the warm-up.
  std::chrono::duration<double> client_cpu{};  ///< What this process used in that time.
  std::size_t chunks = 0;                      ///< How many chunks of any kind came.
  std::optional<std::int64_t> prompt_tokens;   ///< Input tokens, if the server reported any.
  std::optional<std::int64_t> cached_tokens;   ///< Those that came from its cache, likewise.
  std::int64_t output_tokens = 0;              ///< The sum of `Timing::output_tokens()`.
  std::size_t without_usage = 0;               ///< Calls whose tokens were counted as chunks.
  double requests_per_second = 0;              ///< The rate of calls that succeeded.
  double goodput_per_second = 0;               ///< The rate of those within the limits.
  double output_tokens_per_second = 0;         ///< Over all calls together.
  /// The share of all calls that succeeded within the limits, from 0 to 1. Unset if none ended.
  std::optional<double> slo_attainment;

  Distribution first_chunk;            ///< Of `Timing::first_chunk`.
  Distribution first_token;            ///< Of `Timing::first_token`.
  Distribution gaps;                   ///< Of all `Timing::gaps`, pooled.
  Distribution time_per_output_token;  ///< Of `Timing::time_per_output_token()`.
  Distribution latency;                ///< Of `Timing::latency`.
  Distribution dispatch_lag;           ///< Of `ProfileRecord::dispatch_lag`.
  /// How late a timer of 10 ms fired: about how long a chunk that has arrived waits to be read.
  Distribution loop_lag;

  /// Sentences on why the figures may mislead, as when the client was the bottleneck.
  std::vector<std::string> warnings;

  /// Whether 99% of the calls succeeded within the limits.
  bool meets_limits() const noexcept { return slo_attainment >= 0.99; }
};

/// Puts a load on `client` and measures it, sending `requests` in turn and over again. Throws an
/// `Error` of kind `invalid_request` if there is no request, or the concurrency, rate or duration
/// is not positive. Each open call needs a file descriptor, and the limit is the caller's to raise.
/// @executor It runs on the executor of the coroutine that awaits it.
/// @cancellation After terminal cancellation or a stop request, it drops the open calls and still
/// returns what it measured.
boost::asio::awaitable<ProfileReport> profile(Client client, std::vector<ChatRequest> requests,
                                              ProfileOptions options = ProfileOptions());

/// The record as one line of JSON.
std::string to_json(const ProfileRecord& record);
/// The report's figures, without its records, as one line of JSON.
std::string to_json(const ProfileReport& report);
/// The figures, a table of times and a histogram, for a terminal. The warnings are left out.
std::string to_text(const ProfileReport& report);
/// One self-contained page with the figures, their distributions and a timeline of the calls.
std::string to_html(const ProfileReport& report, std::string_view title);

}  // namespace cochat
