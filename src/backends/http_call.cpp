#include "backends/http_call.hpp"

#include <random>

#include "protocol/error_decoder.hpp"
#include "protocol/limit_error.hpp"
#include "protocol/response_info.hpp"
#include "protocol/retry.hpp"

namespace cochat::backends {

namespace asio = boost::asio;
using transport::Clock;

HttpCall::HttpCall(Upstream& upstream, transport::Request request, CallOptions&& options,
                   detail::GeneratorState& generator)
    : deadlines_(
          generator.executor(), options.timeouts, upstream.config.timeouts,
          [&generator] { generator.interrupt(); }, upstream.spare_timer),
      upstream_(&upstream),
      generator_(&generator),
      request_(std::move(request)),
      on_response_(std::move(options.observer.on_response)),
      on_retry_(std::move(options.observer.on_retry)),
      on_buffer_(std::move(options.on_buffer)),
      max_retries_(options.max_retries.value_or(upstream.config.max_retries)) {}

asio::awaitable<void> HttpCall::send() {
  if (upstream_->config.api_key_provider) co_await fetch_key();
  response_ = co_await upstream_->http.send(request_, deadlines_);
  read_at_ = Clock::now();
  if (response_->status() / 100 == 2) co_return;

  // The status says what went wrong, so a body that stalls or never ends is just cut.
  constexpr std::size_t max_error_size = 65536;
  deadlines_.shorten(std::chrono::seconds(2));
  try {
    co_await response_->read_all(error_body_, max_error_size);
  } catch (const boost::system::system_error&) {
    response_->spoil();
  }
  error_body_.resize(std::min(error_body_.size(), max_error_size));
}

asio::awaitable<void> HttpCall::fetch_key() {
  deadlines_.begin_connecting();
  try {
    const transport::Target& old = *request_.target;
    Headers headers = old.headers;
    set_bearer(headers, co_await upstream_->config.api_key_provider());
    request_.target = std::make_shared<transport::Target>(old.url, std::move(headers), old.proxy);
  } catch (const Error&) {
    throw;
  } catch (...) {
    const Error error = Error::from(std::current_exception());
    if (error.kind() == ErrorKind::cancelled) throw;
    throw Error(ErrorKind::authentication, std::string("the key provider failed: ") + error.what());
  }
}

void HttpCall::check_response() {
  const int status = response_->status();
  if (on_response_) on_response_(protocol::describe_response(status, response_->headers()));
  if (status / 100 != 2) throw protocol::decode_http_error(status, std::exchange(error_body_, {}));
}

void HttpCall::expect_answer(std::size_t choices) {
  decoder_.emplace(upstream_->config.limits, choices, &upstream_->patterns);
  unread_ = {};
}

bool HttpCall::next(ChatChunk& chunk) {
  constexpr std::size_t large_event = 32768;
  std::size_t offered = unread_.size();
  while (!decoder_->next(unread_, chunk)) {
    if (decoder_->is_complete()) return false;
    buffered_ += offered;
    if (buffered_ > large_event && on_buffer_) on_buffer_(buffered_);
    unread_ = response_->next_piece();
    offered = unread_.size();
    if (!unread_.empty()) continue;
    if (!response_->has_ended()) return false;
    const std::optional<Error>& failure = response_->failure();
    if (failure &&
        (failure->kind() == ErrorKind::malformed || failure->kind() == ErrorKind::limit)) {
      throw *failure;
    }
    decoder_->end(failure);
  }
  if (std::exchange(buffered_, 0) > large_event && on_buffer_) on_buffer_(0);
  chunk.set_received_at(read_at_);
  if (!has_output_) note_early_chunk(chunk);
  deadlines_.handing_over(!chunk.choices().empty() || chunk.usage().has_value(), has_output_);
  return true;
}

/// Nothing of a failed attempt may mix into the answer of the next.
void HttpCall::note_early_chunk(const ChatChunk& chunk) {
  has_output_ = chunk.has_output();
  const std::optional<Error>& failure = decoder_->failure();
  if (!has_output_ && !is_committed_ && failure && failure->retryable() &&
      retries_done_ < max_retries_) {
    throw *failure;
  }
  if (has_output_ || protocol::is_part_of_answer(chunk)) {
    is_committed_ = true;
    std::string().swap(request_.body);  // It will not be sent again.
  }
}

void HttpCall::read_completed(const std::tuple<boost::system::error_code, std::size_t>& result) {
  detail::prefetch(response_.get(), sizeof(transport::Response));
  decoder_->prefetch();
  response_->prefetch();
  read_at_ = Clock::now();
  response_->connection().read_completed(std::get<0>(result), std::get<1>(result));
}

asio::awaitable<std::string> HttpCall::read_text() {
  const std::size_t limit = upstream_->config.limits.event_bytes;
  std::string text;
  co_await response_->read_all(text, limit);
  if (text.size() > limit) throw protocol::limit_error("the reply", "event_bytes", limit);
  if (response_->failure()) throw *response_->failure();
  co_return text;
}

void HttpCall::finish() {
  transport::Response::discard(std::move(response_), generator_->executor());
}

std::chrono::milliseconds HttpCall::plan_retry(const std::exception_ptr& failure) {
  Error error = Error::from(failure);
  // A body that is really cancelled is not resumed, so this was the watchdog.
  if (error.kind() == ErrorKind::cancelled && Clock::now() >= deadlines_.nearest()) {
    error = deadlines_.error();
  }
  if (const auto response = std::move(response_)) {
    const ResponseInfo head = protocol::describe_response(response->status(), response->headers());
    error = protocol::with_response(error, head, std::chrono::system_clock::now());
  }
  error = upstream_->endpoint.explain(error, *request_.target);

  std::random_device random;
  const protocol::RetryState state{retries_done_, max_retries_, is_committed_,
                                   deadlines_.time_left(),
                                   std::uniform_real_distribution<>()(random)};
  const std::optional<std::chrono::milliseconds> delay = protocol::retry_delay(error, state);
  if (!delay) throw error;
  deadlines_.end_attempt();
  ++retries_done_;
  if (on_retry_) on_retry_(RetryInfo(retries_done_, *delay, error));
  return *delay;
}

}  // namespace cochat::backends
