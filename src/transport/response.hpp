#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/associated_executor.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/deferred.hpp>
#include <cochat/detail/unique_callback.hpp>
#include <cochat/error.hpp>
#include <cochat/headers.hpp>
#include <memory>
#include <optional>
#include <string_view>

#include "base/memory.hpp"
#include "base/namespaces.hpp"

namespace cochat::transport {

/// Where to complete an operation that has only one step. A generator takes its own lock, so that
/// its reads need no executor that does.
template <class Handler>
asio::any_io_executor executor_of_single_step(const Handler& handler) {
  if constexpr (requires { handler.plain_executor(); }) {
    return handler.plain_executor();
  } else {
    return asio::get_associated_executor(handler);
  }
}

/// A response whose head has come, in any version of HTTP. Destroying it abandons the rest of the
/// body, in a way that the server sees at once.
class Response {
 public:
  virtual ~Response() = default;

  int status() const noexcept { return status_; }
  const Headers& headers() const noexcept { return headers_; }

  /// Frees the other headers. Those of a hosted provider take a few KiB for as long as it streams.
  void keep_headers(bool (*is_needed)(std::string_view name)) {
    std::erase_if(headers_, [&](const auto& header) { return !is_needed(header.first); });
    headers_.shrink_to_fit();
  }

  /// More of the body, with no I/O. It is valid until the next call or wait. If it is empty, either
  /// the body `has_ended()` or the next step is `async_wait()`.
  virtual std::string_view next_piece() = 0;

  bool has_ended() const noexcept { return has_ended_; }

  /// Why the body did not end properly.
  const std::optional<Error>& failure() const noexcept { return failure_; }

  /// Calls `then` on `executor` when there may be another piece, or when `slot` is cancelled, and
  /// never from inside this call.
  virtual void wait(const asio::any_io_executor& executor, asio::cancellation_slot slot,
                    detail::UniqueCallback then) = 0;

  /// Says that the rest is of no interest, but is likely to come soon. Nothing but the destructor
  /// may follow.
  virtual void discard(const asio::any_io_executor& executor) = 0;

  /// `wait()`, to await in any coroutine.
  auto async_wait() {
    const auto start = [this](auto handler) {
      const asio::cancellation_slot slot = asio::get_associated_cancellation_slot(handler);
      const asio::any_io_executor executor = executor_of_single_step(handler);
      wait(executor, slot, detail::UniqueCallback(std::move(handler)));
    };
    return asio::async_initiate<const asio::deferred_t&, void()>(start, asio::deferred);
  }

 protected:
  Response() = default;
  Response(Response&&) = default;

  void set_head(int status, Headers headers) {
    status_ = status;
    headers_ = std::move(headers);
  }

  void set_ended(std::optional<Error> failure = std::nullopt) {
    has_ended_ = true;
    failure_ = std::move(failure);
  }

 private:
  bool has_ended_ = false;
  int status_ = 0;
  Headers headers_;
  std::optional<Error> failure_;
};

/// The charge for buffers that only make a response faster, so that a refusal fails no call.
class SpareMemory {
 public:
  /// With no account, all is granted.
  explicit SpareMemory(std::shared_ptr<MemoryAccount> account) : held_(std::move(account)) {}

  bool is_counted() const noexcept { return held_.account() != nullptr; }

  /// Whether it now holds `bytes`. After one refusal it asks for no more.
  bool resize(std::size_t bytes) {
    if (was_refused_ && bytes > held_.size()) return false;
    try {
      held_.resize(bytes);
      return true;
    } catch (const Error&) {
      was_refused_ = true;
      return false;
    }
  }

 private:
  Reservation held_;
  bool was_refused_ = false;
};

/// `response` with its body as it was before any `Content-Encoding`.
std::unique_ptr<Response> decompressed(std::unique_ptr<Response> response);

}  // namespace cochat::transport
