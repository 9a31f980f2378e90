#pragma once

#include "transport/http1/pool.hpp"
#include "transport/http1/response_parser.hpp"
#include "transport/net/slow_reader.hpp"
#include "transport/response.hpp"

namespace cochat::transport::http1 {

/// One response, and the connection that it comes on. Destroying it closes the connection, unless
/// the body was read to its end.
class Response final : public transport::Response {
 public:
  /// `parser` has read the head. A connection on which not all of the request was sent is never
  /// used again.
  Response(Lease lease, ResponseParser parser, bool was_request_sent,
           std::shared_ptr<MemoryAccount> memory);
  Response(Response&&) = default;
  ~Response() override;

  std::string_view next_piece() override;
  void wait(const asio::any_io_executor& executor, asio::cancellation_slot slot,
            detail::UniqueCallback then) override;

  /// What has not arrived is read in the background for a short time, so that the connection can be
  /// used again.
  void discard(const asio::any_io_executor& executor) override;

 private:
  static asio::awaitable<void> drain(std::unique_ptr<Response> response);

  Connection& connection() noexcept { return *lease_.connection; }
  bool is_read_in_crowd(const asio::any_io_executor& executor);
  bool skip_buffered();
  void end_body();

  Lease lease_;
  ResponseParser parser_;
  bool is_reusable_;
  unsigned slow_waits_ = 0;
  std::unique_ptr<SlowReader> slow_reader_;
  std::unique_ptr<SpareMemory> memory_;  // Null if nobody counts.
};

}  // namespace cochat::transport::http1
