#pragma once

#include <chrono>
#include <cmath>
#include <cochat/cost.hpp>
#include <cochat/request.hpp>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "cli/common/command.hpp"

namespace cochat::cli {

/// Adds a flag for a time in seconds, which may have a fraction.
template <class Time>
CLI::Option* add_seconds(CLI::App& command, const std::string& name, Time& time,
                         const std::string& help) {
  const auto store = [&time, name](double seconds) {
    if (!(seconds >= 0 && seconds <= 1e9)) {
      throw CLI::ValidationError(name, "must be a number of seconds, 0 or more");
    }
    time = std::chrono::milliseconds(std::llround(std::ceil(seconds * 1000 - 1e-6)));
  };
  return command.add_option_function<double>(name, store, help)->type_name("SECONDS");
}

/// Adds a flag for a whole number that is at least `least`.
CLI::Option* add_count(CLI::App& command, const std::string& name, std::size_t& count, int least,
                       const std::string& help);
/// Adds a flag for a number above 0.
CLI::Option* add_rate(CLI::App& command, const std::string& name, std::optional<double>& rate,
                      const std::string& help);

/// `--prices`, for every command that reports a cost.
struct PricesFlag {
  /// `this` must not move afterwards.
  void add_to(CLI::App& command);
  /// The built-in prices with the file's over them. Throws a `UsageError`.
  PriceTable table() const;

  std::optional<std::string> path;
  std::string provider;
};

/// The flags with which `ask` and `batch` make a request of the user's text.
struct RequestFlags {
  /// `this` must not move afterwards.
  void add_to(CLI::App& command);
  /// Sets all but the messages. Throws a `UsageError`.
  void apply_to(ChatRequest& request) const;

  std::optional<std::string> system;
  std::optional<int> max_tokens;
  std::optional<double> temperature;
  std::optional<std::int64_t> seed;
  std::optional<std::string> reasoning_effort;
  std::optional<std::string> schema_file;
  std::string encoding;
};

/// Throws a `UsageError` if `output` is the existing file `kept`, of which `role` says what it is.
void refuse_to_overwrite(const std::string& output, const std::optional<std::string>& kept,
                         const std::string& role);

}  // namespace cochat::cli
