#include "cli/common/progress.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "cli/common/terminal.hpp"

namespace cochat::cli {
namespace {

constexpr const char* erase_line = "\r\033[K";

std::string clock_text(double seconds) {
  const long whole = std::lround(std::min(seconds, 1e9));
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

}  // namespace

Progress::Progress(boost::asio::io_context& io, bool is_verbose, std::size_t total,
                   std::size_t done)
    : timer_(io),
      total_(total),
      earlier_(done),
      is_shown_(!is_verbose && is_terminal(stderr) && done < total) {
  if (is_shown_) draw();
}

void Progress::restart(std::size_t total, std::optional<std::chrono::milliseconds> span) {
  start_ = std::chrono::steady_clock::now();
  total_ = total;
  span_ = span;
  earlier_ = counted_ = failed_ = 0;
}

void Progress::count(bool has_failed) {
  ++counted_;
  if (has_failed) ++failed_;
}

void Progress::say(std::string_view message) const {
  if (is_shown_) write_now(stderr, erase_line);
  print_error(message);
}

void Progress::close() {
  if (std::exchange(is_shown_, false)) write_now(stderr, erase_line);
  timer_.cancel();
}

void Progress::draw() {
  const std::size_t done = earlier_ + counted_;
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
  const double rate = counted_ == 0 ? 0 : static_cast<double>(counted_) / elapsed.count();
  std::string left = rate > 0 ? clock_text(static_cast<double>(total_ - done) / rate) : "?";
  std::string calls = fmt::format("{}/{}", done, total_);
  double share = static_cast<double>(done) / static_cast<double>(total_);
  if (span_) {
    left = clock_text(std::max(0.0, (*span_ - elapsed).count()));
    calls = std::to_string(done);
    share = elapsed / *span_;
  }
  std::string text =
      fmt::format("{}  {:.1f}/s  {} failed  {} left  {}", calls, rate, failed_, left, note_);
  const std::size_t columns = platform::terminal_columns(stderr).value_or(80) - 1;
  const std::size_t width = std::min<std::size_t>(columns > 62 ? columns - 62 : 0, 40);
  std::string bar;
  const auto filled = static_cast<std::size_t>(share * static_cast<double>(width));
  for (std::size_t i = 0; i < width; ++i) bar += i < filled ? "█" : "░";
  if (width > 0) text.insert(0, " ");
  text.resize(std::min(text.size(), columns - width));
  write_now(stderr, "\r" + bar + text + "\033[K");
  timer_.expires_after(std::chrono::milliseconds(100));
  timer_.async_wait([this](const boost::system::error_code& error) {
    if (!error && is_shown_) draw();
  });
}

}  // namespace cochat::cli
