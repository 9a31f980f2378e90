#pragma once

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/deferred.hpp>
#include <cochat/async_generator.hpp>
#include <cochat/chunk.hpp>
#include <cochat/config.hpp>
#include <cochat/options.hpp>
#include <exception>
#include <memory>
#include <optional>
#include <tuple>

#include "backends/endpoint.hpp"
#include "protocol/reply_decoder.hpp"
#include "transport/http_client.hpp"

namespace cochat::backends {

/// What all calls to one server share.
struct Upstream {
  Upstream(const boost::asio::any_io_executor& executor, ClientConfig settings)
      : config(std::move(settings)),
        endpoint(config),
        http(executor, config, endpoint.usual().url) {}

  const ClientConfig config;
  const Endpoint endpoint;
  transport::HttpClient http;
  protocol::PatternCache patterns;
  std::shared_ptr<transport::Watchdog::Spare> spare_timer =
      std::make_shared<transport::Watchdog::Spare>();
};

/// The steps of one call with its retries, for the generator in whose frame it lives.
class HttpCall {
 public:
  HttpCall(Upstream& upstream, transport::Request request, CallOptions&& options,
           detail::GeneratorState& generator);

  /// Starts an attempt, and reads the response's head; after a failing status, its body too.
  boost::asio::awaitable<void> send();
  /// Tells the observer of the response, and throws its error if the status is not 2xx.
  void check_response();

  /// Starts to read the body as an answer with this many choices.
  void expect_answer(std::size_t choices);
  /// Sets `chunk` from what has been read. If it cannot, the answer `is_complete()`, or the next
  /// step is `read_completed(co_await async_read())`.
  bool next(ChatChunk& chunk);
  bool is_complete() const noexcept { return decoder_->is_complete(); }
  auto async_read() {
    deadlines_.before_read(read_at_);
    return response_->connection().async_read(boost::asio::as_tuple(boost::asio::deferred));
  }
  void read_completed(const std::tuple<boost::system::error_code, std::size_t>& result);
  /// Reads the whole body as text instead.
  boost::asio::awaitable<std::string> read_text();
  /// Gives the connection back to the pool.
  void finish();

  /// Ends a failed attempt, and returns the delay before the next. Throws if there is none.
  std::chrono::milliseconds plan_retry(const std::exception_ptr& failure);

 private:
  boost::asio::awaitable<void> fetch_key();
  void note_early_chunk(const ChatChunk& chunk);

  // What each chunk touches comes first.
  std::string_view unread_;
  transport::Clock::time_point read_at_;
  std::unique_ptr<transport::Response> response_;
  bool has_output_ = false;
  std::size_t buffered_ = 0;  // Since the last chunk.
  transport::Deadlines deadlines_;
  std::optional<protocol::ReplyDecoder> decoder_;

  Upstream* upstream_;
  detail::GeneratorState* generator_;
  transport::Request request_;
  std::string error_body_;
  std::function<void(const ResponseInfo&)> on_response_;
  std::function<void(const RetryInfo&)> on_retry_;
  std::function<void(std::size_t)> on_buffer_;
  int max_retries_;
  int retries_done_ = 0;
  bool is_committed_ = false;  // To this attempt, since some of its answer has been given out.
};

}  // namespace cochat::backends
