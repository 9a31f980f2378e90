#pragma once

#include <cochat/async_generator.hpp>
#include <cochat/chunk.hpp>
#include <cochat/options.hpp>
#include <memory>

#include "backends/http/upstream.hpp"
#include "base/callbacks.hpp"
#include "base/footprint.hpp"
#include "policy/attempts.hpp"
#include "policy/call_timer.hpp"
#include "wire/reply/mended_reply.hpp"
#include "wire/reply/reply_decoder.hpp"

namespace cochat::backends {

/// A call's timer, which a transport tells how far it has come.
class PhaseTimer final : public policy::CallTimer, public transport::Progress {
 public:
  using CallTimer::CallTimer;
  Clock::time_point begin_connecting() override { return CallTimer::begin_connecting(); }
  void begin_request() override { CallTimer::begin_request(); }
  void begin_local_wait() override { CallTimer::begin_local_wait(); }
  void end_local_wait() override { CallTimer::end_local_wait(); }
};

/// The steps of one call with its retries, for the generator in whose frame it lives.
class HttpCall {
 public:
  /// `options` must outlive it.
  HttpCall(Upstream& upstream, transport::Request request, CallOptions& options,
           GeneratorControl generator);

  /// Charges the request's body, and what `job` keeps of it, until the attempt is committed.
  template <class Job>
  void charge_request(const Job& job) {
    if (memory_) request_memory_.resize(request_.body.size() + job.held_bytes());
  }

  /// Starts an attempt, and reads the response's head; after a failing status, its body too.
  asio::awaitable<void> send();

  /// Tells the observer of the response, and throws its error if the status is not 2xx.
  void check_response();

  /// Sets `item` from what has been read. If it cannot, the decoder is complete, or the next step
  /// is `co_await async_wait()` and then `waited()`.
  template <class Decoder, class Item>
  bool next(Decoder& decoder, Item& item) {
    timer_.resume();

    while (!decoder.next(unread_, item)) {
      if (decoder.is_complete()) return false;

      unread_ = response_->next_piece();

      if (!unread_.empty()) continue;
      if (!response_->has_ended()) {
        if constexpr (std::is_same_v<Item, ChatChunk>) {
          if (const Error* failure = decoder.reply().pending_failure()) await_cause(*failure);
        }
        return false;
      }
      decoder.end(cut_of_body());
    }

    if constexpr (std::is_same_v<Item, ChatChunk>) {
      hand_over(item, decoder.reply());
      if (decoder.is_cut()) is_cut_ = true;
    }
    if (memory_) memory_->catch_up();
    return true;
  }

  auto async_wait() {
    note_members(unread_, timer_);
    if (memory_) memory_->catch_up();
    timer_.begin_wait();
    if (pending_) limit_wait();
    return response_->async_wait();
  }

  void waited() noexcept { read_at_ = Clock::now(); }

  /// Where a decoder charges what it holds, or null.
  std::shared_ptr<MemoryAccount> memory() const { return memory_; }

  /// Lets the connection serve another call, or stops an answer that cochat has cut short.
  void finish(const asio::any_io_executor& executor);

  /// Goes on, after `finish()`, to another request, which has its own retries.
  void go_on(transport::Request request);

  /// Ends a failed attempt, and returns all that is known of its failure.
  Error end_attempt(const std::exception_ptr& failure);

  /// Whether `job` has another spelling for the request, which the next attempt then sends.
  template <class Job>
  bool adapt(Job& job, const Error& refusal) {
    const std::optional<AdaptInfo> change = job.adapt(refusal, request_);
    if (!change) return false;

    call_back(options_->observer.on_adapt, *change);
    return true;
  }

  /// Whether `error` refuses a shared key for the first time. The next attempt then has another.
  bool renew_key(const Error& error);

  /// The delay before the next attempt. Throws `error` if there is none.
  std::chrono::milliseconds plan_retry(const Error& error);

 private:
  asio::awaitable<void> fetch_key();
  asio::awaitable<void> send_tapped();
  asio::awaitable<void> read_error_body();
  const std::optional<Error>& cut_of_body() const;
  void await_cause(const Error& failure);
  void limit_wait() const;
  void hand_over(ChatChunk& chunk, const wire::ReplyDecoder& decoder);

  /// A failure whose cause the server may yet send, and until when.
  struct Pending {
    Error failure;
    Clock::time_point deadline;
  };

  // What each chunk touches comes first.
  std::string_view unread_;
  Clock::time_point read_at_;
  std::unique_ptr<transport::Response> response_;
  std::shared_ptr<BufferAccount> memory_;  // Null if nobody asks.
  std::unique_ptr<Pending> pending_;
  policy::Attempts attempts_;
  PhaseTimer timer_;

  Upstream* upstream_;
  transport::Request request_;
  Reservation request_memory_;
  std::string error_body_;
  const CallOptions* options_;
  bool is_cut_ = false;
  bool awaits_key_ = false;  // A shared one.
  bool has_renewed_key_ = false;
};

}  // namespace cochat::backends
