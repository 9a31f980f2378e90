#pragma once

#include <boost/asio/awaitable.hpp>
#include <cochat/detail/prefetch.hpp>
#include <cochat/error.hpp>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "transport/inflater.hpp"
#include "transport/pool.hpp"
#include "transport/response_parser.hpp"

namespace cochat::transport {

/// One HTTP response, and the connection that it comes on. Destroying it closes the connection,
/// unless the body was read to its end.
class Response {
 public:
  Response(Lease lease, std::size_t max_header_bytes);
  Response(const Response&) = delete;
  Response& operator=(const Response&) = delete;
  ~Response();

  Connection& connection() noexcept { return *lease_.connection; }
  /// Parses the head, if the connection has read all of it.
  bool parse_head();
  int status() const noexcept { return parser_.status(); }
  Headers& headers() noexcept { return parser_.headers(); }
  /// Starts to load what a read's result passes through.
  void prefetch() const noexcept {
    detail::prefetch(lease_.connection.get(), sizeof(Connection));
    parser_.prefetch();
  }
  /// Says that the connection is in no state for another request.
  void spoil() noexcept { is_spoilt_ = true; }

  /// More of the decoded body, valid until the next call or read. If it is empty, either the body
  /// `has_ended()` or the connection has to read.
  std::string_view next_piece();
  bool has_ended() const noexcept { return has_ended_; }
  /// Why the body did not end properly.
  const std::optional<Error>& failure() const noexcept { return failure_; }
  /// Appends the body to `text`, and stops early once that has more than `max_size` bytes.
  boost::asio::awaitable<void> read_all(std::string& text, std::size_t max_size);

  /// Lets go of a response whose rest is of no interest. If that has not arrived, it is read in
  /// the background for a short time, so that the connection can be used again.
  static void discard(std::unique_ptr<Response> response,
                      const boost::asio::any_io_executor& executor);

 private:
  static boost::asio::awaitable<void> drain(std::unique_ptr<Response> response);
  std::string_view decode_piece();
  bool skip_buffered();
  void end_body();

  Lease lease_;
  ResponseParser parser_;
  std::unique_ptr<Inflater> inflater_;
  bool has_ended_ = false;
  bool is_spoilt_ = false;
  std::optional<Error> failure_;
};

}  // namespace cochat::transport
