#include "backends/http/http_call.hpp"

#include <cochat/shared_key.hpp>

#include "backends/http/wire_tap.hpp"
#include "base/headers.hpp"
#include "wire/errors/errors.hpp"
#include "wire/reply/response_info.hpp"

namespace cochat::backends {

HttpCall::HttpCall(Upstream& upstream, transport::Request request, CallOptions& options,
                   GeneratorControl generator)
    : memory_(options.on_buffer ? std::make_shared<BufferAccount>(std::move(options.on_buffer))
                                : nullptr),
      attempts_(options.max_retries.value_or(upstream.config.max_retries)),
      timer_(generator, options.timeouts, upstream.config.timeouts, options.upstream_clock.get()),
      upstream_(&upstream),
      request_(std::move(request)),
      request_memory_(memory_),
      options_(&options) {}

asio::awaitable<void> HttpCall::send() {
  const Observer& observer = options_->observer;
  if (observer.on_attempt) {
    call_back(observer.on_attempt, AttemptInfo(request_.target->url.host_and_port()));
  }
  if (upstream_->config.api_key_provider && !policy::has_own_key(*options_)) co_await fetch_key();
  if (observer.on_wire) {
    co_await send_tapped();
  } else {
    response_ = co_await upstream_->http.send(*request_.target, request_.body, timer_, memory_);
  }
  unread_ = {};
  waited();
  if (response_->status() / 100 != 2) co_await read_error_body();
}

asio::awaitable<void> HttpCall::send_tapped() {
  const ClientConfig& config = upstream_->config;
  WireTap tap(options_->observer.on_wire, Secrets(*request_.target, config));
  tap.show_request(request_);
  response_ = co_await upstream_->http.send(*request_.target, request_.body, timer_, memory_);
  response_ = std::move(tap).follow(std::move(response_), config.limits.event_bytes);
}

/// The status says what went wrong, so a body that stalls or never ends is just cut.
asio::awaitable<void> HttpCall::read_error_body() {
  constexpr std::size_t max_size = 65536;
  timer_.shorten(std::chrono::seconds(2));
  const asio::cancellation_state state = co_await asio::this_coro::cancellation_state;
  while (!response_->has_ended() && error_body_.size() < max_size && !state.cancelled()) {
    const std::string_view piece = response_->next_piece();
    error_body_ += piece.substr(0, max_size - error_body_.size());
    if (piece.empty() && !response_->has_ended()) co_await response_->async_wait();
  }
}

asio::awaitable<void> HttpCall::fetch_key() {
  timer_.begin_connecting();
  timer_.begin_local_wait();
  awaits_key_ = upstream_->config.api_key_provider.target<SharedKey>() != nullptr;
  try {
    const transport::Target& old = *request_.target;
    Headers headers = old.headers;
    const std::string token = co_await upstream_->config.api_key_provider();
    awaits_key_ = false;
    timer_.end_local_wait();
    set_bearer(headers, checked_key(token));
    request_.target = std::make_shared<transport::Target>(old.url, std::move(headers), old.proxy);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::cancelled) throw;
    throw as_local(error);
  } catch (...) {
    const Error error = Error::from(std::current_exception());
    if (error.kind() == ErrorKind::cancelled) throw;
    throw as_local(
        Error(ErrorKind::authentication, std::string("the key provider failed: ") + error.what()));
  }
}

void HttpCall::check_response() {
  const int status = response_->status();
  if (const auto& on_response = options_->observer.on_response) {
    call_back(on_response, wire::describe_response(status, response_->headers()));
  }
  if (status / 100 != 2) throw wire::decode_http_error(status, std::exchange(error_body_, {}));
  response_->keep_headers(wire::adds_to_error);
}

/// Why the body ended early, if it did. Throws what is worse than that.
const std::optional<Error>& HttpCall::cut_of_body() const {
  const std::optional<Error>& failure = response_->failure();
  if (failure && (failure->kind() == ErrorKind::malformed || failure->kind() == ErrorKind::limit)) {
    throw Error(*failure);
  }
  return failure;
}

void HttpCall::await_cause(const Error& failure) {
  if (!pending_)
    pending_ = std::make_unique<Pending>(Pending{failure, Clock::now() + std::chrono::seconds(1)});
}

void HttpCall::limit_wait() const {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(pending_->deadline - Clock::now());
  if (left.count() <= 0) throw Error(pending_->failure);
  timer_.shorten(left);
}

void HttpCall::hand_over(ChatChunk& chunk, const wire::ReplyDecoder& decoder) {
  chunk.set_received_at(read_at_);
  if (!attempts_.is_committed()) {
    // Nothing of an attempt that is known to fail may mix into the answer of the next.
    const Error* failure = decoder.failure_before_output();
    if (failure && !chunk.has_output() && attempts_.would_retry(*failure)) throw Error(*failure);
    attempts_.hand_over(chunk);
    if (attempts_.is_committed()) {
      std::string().swap(request_.body);  // It will not be sent again.
      request_memory_.release();
    }
  }
  timer_.hand_over(chunk);
}

void HttpCall::finish(const asio::any_io_executor& executor) {
  if (!is_cut_) response_->discard(executor);
  response_.reset();
}

void HttpCall::go_on(transport::Request request) {
  timer_.end_attempt();
  attempts_ = policy::Attempts(options_->max_retries.value_or(upstream_->config.max_retries));
  request_ = std::move(request);
  has_renewed_key_ = false;
}

Error HttpCall::end_attempt(const std::exception_ptr& failure) {
  Error error = timer_.explain(failure);
  if (std::exchange(awaits_key_, false) && error.details().timeout == TimeoutKind::connect) {
    // It may wait for a person to log in, and another try would ask again.
    const std::string cause = Error::from(failure).details().body;
    error = as_local(
        {ErrorKind::authentication, "the key provider gave no token within the connect timeout" +
                                        (cause.empty() ? "" : ": " + cause)});
  }
  if (const auto pending = std::move(pending_); pending && error.kind() == ErrorKind::cancelled)
    error = pending->failure;
  if (const auto response = std::move(response_); response && !error.details().is_local) {
    error = wire::assign_blame(error, {request_.body, &request_.target->headers,
                                       response->status() / 100 == 2, attempts_.is_committed()});
    const ResponseInfo head = wire::describe_response(response->status(), response->headers());
    error = wire::with_response(error, head, std::chrono::system_clock::now());
  }
  timer_.end_attempt();
  error = with_detail(error, &ErrorDetails::was_sent, timer_.has_sent());
  error = Secrets(*request_.target, upstream_->config).redact(error);
  return upstream_->endpoint_for(*options_).with_advice(error, *request_.target);
}

bool HttpCall::renew_key(const Error& error) {
  const auto* shared = upstream_->config.api_key_provider.target<SharedKey>();
  if (shared == nullptr || error.status() != 401 || error.details().is_local ||
      attempts_.is_committed() || policy::has_own_key(*options_) ||
      std::exchange(has_renewed_key_, true))
    return false;
  shared->forget(without_scheme(
      std::string(find_header(request_.target->headers, "Authorization").value_or(""))));
  return true;
}

std::chrono::milliseconds HttpCall::plan_retry(const Error& error) {
  const std::optional<RetryInfo> retry =
      attempts_.plan_retry(error, timer_.time_left(), policy::random_jitter());
  if (!retry) throw Error(error);
  call_back(options_->observer.on_retry, *retry);
  return retry->delay;
}

}  // namespace cochat::backends
