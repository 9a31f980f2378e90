#pragma once

#include <cochat/chunk.hpp>
#include <cochat/error.hpp>
#include <cochat/observer.hpp>
#include <utility>

namespace cochat::server {

/// Tells an observer how one answer goes. An answer that is dropped ends as `cancelled`.
class Reporter {
 public:
  explicit Reporter(Observer observer) : observer_(std::move(observer)) {}
  Reporter(const Reporter&) = delete;
  Reporter& operator=(const Reporter&) = delete;
  ~Reporter() {
    abandon();
    report_end();
  }

  void see(const ChatChunk& chunk) {
    if (!has_output_ && chunk.has_output()) {
      has_output_ = true;
      if (observer_.on_first_output) observer_.on_first_output(chunk);
    }
    if (!chunk.usage()) return;
    if (!end_.usage) end_.usage.emplace();
    end_.usage->update(*chunk.usage());
    if (observer_.on_usage) observer_.on_usage(*end_.usage);
  }
  void fail(const Error& error) {
    if (error.kind() == ErrorKind::cancelled) return abandon();
    end_.outcome = Outcome::failed;
    end_.error = error;
  }
  /// The answer will not reach its caller. A failure stays the reason.
  void abandon() noexcept {
    if (end_.outcome == Outcome::finished) end_.outcome = Outcome::cancelled;
  }
  /// Only the first call is heard.
  void report_end() {
    if (const auto on_end = std::exchange(observer_.on_end, nullptr)) on_end(end_);
  }

  bool has_output() const noexcept { return has_output_; }
  const CallEnd& end() const noexcept { return end_; }

 private:
  bool has_output_ = false;
  CallEnd end_;
  Observer observer_;
};

}  // namespace cochat::server
