#pragma once

#include <cochat/completion.hpp>
#include <cochat/observer.hpp>
#include <memory>
#include <optional>
#include <utility>

namespace cochat::backends {

inline bool has_callback(const Observer& observer) noexcept {
  return observer.on_response || observer.on_retry || observer.on_first_output ||
         observer.on_usage || observer.on_end;
}

/// Tells the client's observer and then the call's of one call, and nothing after its end.
class Listeners : public std::enable_shared_from_this<Listeners> {
 public:
  /// `of_client` may be null.
  Listeners(std::shared_ptr<const Observer> of_client, Observer of_call)
      : of_client_(std::move(of_client)), of_call_(std::move(of_call)) {}

  /// The observer to give a backend, which reports only responses and retries.
  Observer for_backend() {
    Observer observer;
    observer.on_response = forwarder(&Observer::on_response);
    observer.on_retry = forwarder(&Observer::on_retry);
    return observer;
  }

  void hear(const ChatChunk& chunk) {
    if (!has_output_ && chunk.has_output()) {
      has_output_ = true;
      tell(&Observer::on_first_output, chunk);
    }
    if (chunk.usage()) {
      (end_.usage ? *end_.usage : end_.usage.emplace()).update(*chunk.usage());
      tell(&Observer::on_usage, *end_.usage);
    }
  }

  void hear(const ChatCompletion& completion) {
    for (const ChatChunk& chunk : completion.to_chunks()) hear(chunk);
  }

  void end(Outcome outcome, std::optional<Error> error = std::nullopt) {
    if (std::exchange(has_ended_, true)) return;
    end_.outcome = outcome;
    if (outcome == Outcome::failed) end_.error = std::move(error);
    if (of_client_ && of_client_->on_end) of_client_->on_end(end_);
    if (of_call_.on_end) of_call_.on_end(end_);
  }

 private:
  template <class Event>
  using Callback = std::function<void(const Event&)> Observer::*;

  /// A callback may end the call, by destroying its stream.
  template <class Event>
  void tell(Callback<Event> callback, const Event& event) const {
    for (const Observer* observer : {of_client_.get(), &of_call_}) {
      if (!has_ended_ && observer != nullptr && observer->*callback) (observer->*callback)(event);
    }
  }

  template <class Event>
  std::function<void(const Event&)> forwarder(Callback<Event> callback) {
    if (!(of_call_.*callback) && !(of_client_ && (*of_client_).*callback)) return nullptr;
    return
        [self = shared_from_this(), callback](const Event& event) { self->tell(callback, event); };
  }

  std::shared_ptr<const Observer> of_client_;
  Observer of_call_;
  CallEnd end_;
  bool has_output_ = false;
  bool has_ended_ = false;
};

}  // namespace cochat::backends
