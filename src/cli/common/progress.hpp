#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace cochat::cli {

/// Counts calls, and shows them as a bar on standard error if that is a terminal.
class Progress {
 public:
  /// `done` calls of the `total` were made earlier. With `is_verbose`, other lines would run into
  /// a bar, so there is none.
  Progress(boost::asio::io_context& io, bool is_verbose, std::size_t total, std::size_t done = 0);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { close(); }

  /// Counts from 0 again: up to `total` calls, or else for the time `span` if that is set.
  void restart(std::size_t total, std::optional<std::chrono::milliseconds> span);
  void count(bool has_failed);
  std::size_t failed() const { return failed_; }
  /// Sets what stands at the end of the line.
  void set_note(std::string note) { note_ = std::move(note); }
  /// Prints a message above the bar.
  void say(std::string_view message) const;
  /// Removes the bar for good.
  void close();

 private:
  void draw();

  boost::asio::steady_timer timer_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::size_t total_;
  std::optional<std::chrono::duration<double>> span_;
  std::size_t earlier_;
  std::size_t counted_ = 0;
  std::size_t failed_ = 0;
  std::string note_;
  bool is_shown_;
};

}  // namespace cochat::cli
