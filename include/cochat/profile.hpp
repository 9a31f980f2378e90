#pragma once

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
  /// A closed loop: this many calls are open at once, and each that ends starts the next.
  std::size_t concurrency = 1;
  /// If set, an open loop instead: calls start at random, this many a second on average (a
  /// Poisson process), and never wait for earlier ones.
  std::optional<double> rate;
  std::uint64_t seed = 0;  ///< The same seed gives the same arrivals.
  bool stream = true;      ///< Whether to call `stream()` or `complete()`.

  std::optional<Timing::Duration> max_first_token;            ///< A limit for goodput.
  std::optional<Timing::Duration> max_time_per_output_token;  ///< A limit for goodput.

  CallOptions call;  ///< For each call. Its stop token ends the whole run early.
  /// Hears of each measured call as it ends. It should be quick; what it throws ends the run.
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
  /// For `percent` from 0, the least, to 100, the greatest.
  Milliseconds percentile(double percent) const noexcept;
  /// How many samples fall in each of `bins` equal parts from the least to the greatest.
  std::vector<std::size_t> histogram(std::size_t bins) const;

 private:
  std::vector<Timing::Duration> samples_;
};

/// What a profile measured. docs/profile.md defines each figure. Times, tokens and rates are those
/// of the calls that succeeded, but for the two lags.
struct ProfileReport {
  ProfileReport() = default;

  std::vector<ProfileRecord> records;       ///< Each measured call that ended, by index.
  std::size_t failed = 0;                   ///< How many of them failed.
  std::map<ErrorKind, std::size_t> errors;  ///< The same, by kind.
  bool interrupted = false;                 ///< Whether the run was ended early.
  std::size_t peak_concurrency = 0;         ///< The most calls that were open at once.

  std::chrono::duration<double> duration{};    ///< Of the run, without the warm-up.
  std::chrono::duration<double> client_cpu{};  ///< What this process used in that time.
  std::size_t chunks = 0;                      ///< Of any kind.
  std::int64_t output_tokens = 0;              ///< The sum of `Timing::output_tokens()`.
  std::size_t without_usage = 0;               ///< Calls whose tokens were counted as chunks.
  double requests_per_second = 0;              ///< Successes.
  double goodput_per_second = 0;               ///< Successes within the limits.
  double output_tokens_per_second = 0;         ///< Over all calls together.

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
};

/// Puts a load on `client` from the caller's strand, sending `requests` in turn and over again.
/// If it is cancelled or stopped, it drops the open calls and still returns what it measured.
/// Throws an `Error` of kind `invalid_request` if there is no request, or the concurrency or rate
/// is not positive. Each open call needs a file descriptor, and the limit is the caller's to raise.
boost::asio::awaitable<ProfileReport> profile(Client client, std::vector<ChatRequest> requests,
                                              ProfileOptions options = ProfileOptions());

/// The record as one line of JSON.
std::string to_json(const ProfileRecord& record);
/// The report's figures, without its records, as one line of JSON.
std::string to_json(const ProfileReport& report);
/// One self-contained page with the figures, their distributions and a timeline of the calls.
std::string to_html(const ProfileReport& report, std::string_view title);

}  // namespace cochat
