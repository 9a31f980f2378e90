#pragma once

#include <cochat/chunk.hpp>
#include <cochat/completion.hpp>
#include <cochat/embeddings.hpp>
#include <cochat/error.hpp>
#include <cochat/observer.hpp>
#include <memory>
#include <utility>
#include <vector>

#include "base/time.hpp"
#include "values/token_estimate.hpp"

namespace cochat::client {

/// Follows one call to its `CallEnd`, and tells observers how it goes: the client's, then the
/// call's own, then those that `on_start` added, and nothing after the end.
class CallRecorder {
 public:
  /// `of_client` may be null.
  explicit CallRecorder(Observer of_call = Observer(),
                        std::shared_ptr<const Observer> of_client = nullptr)
      : of_client_(std::move(of_client)), of_call_(std::move(of_call)) {}

  /// For a call through a `Client`: sets the id and the time in `start`, and tells of it. Without
  /// this, only the outcome, the error and the usage are recorded.
  void begin(CallStart& start, bool estimates_any_usage = false);
  bool has_begun() const noexcept { return end_.id != 0; }
  /// What a backend reports to. It has only the callbacks that somebody needs.
  static Observer backend_observer(const std::shared_ptr<CallRecorder>& self);

  void see(const ChatChunk& chunk);
  void see(const ChatCompletion& completion);
  void see(const Embeddings& embeddings);

  void fail(const Error& error);
  /// The answer will not reach its consumer. A failure stays the reason.
  void abandon() noexcept {
    if (end_.outcome == Outcome::finished) end_.outcome = Outcome::cancelled;
  }
  /// Only the first call is heard.
  void report_end();
  /// Ends the call as `cancelled`, unless it has ended or failed.
  void cancel() {
    if (!has_ended_) abandon();
    report_end();
  }

  bool has_output() const noexcept { return has_output_; }
  const CallEnd& end() const noexcept { return end_; }

 private:
  template <class Event>
  using Callback = std::function<void(const Event&)> Observer::*;

  template <class Visit>
  void for_each_observer(Visit visit) const;
  template <class Event>
  bool is_heard(Callback<Event> callback) const noexcept;
  template <class Event>
  void tell(Callback<Event> callback, const Event& event) const;

  void follow_output(const ChatChunk& chunk);
  bool may_be_billed() const noexcept;
  bool needs_estimate() const noexcept;

  bool has_output_ = false;
  bool has_ended_ = false;
  bool estimates_any_usage_ = false;
  bool is_accepted_ = false;                       // The latest attempt has a status of 2xx.
  std::optional<values::UsageEstimate> estimate_;  // For a chat call whose end is heard.
  CallEnd end_;
  Clock::time_point start_;
  std::shared_ptr<const Observer> of_client_;
  Observer of_call_;
  std::vector<Observer> added_;
};

}  // namespace cochat::client
