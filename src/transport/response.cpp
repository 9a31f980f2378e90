#include "transport/response.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/beast/core/string.hpp>

#include "transport/request.hpp"

namespace cochat::transport {

namespace asio = boost::asio;

Response::Response(Lease lease, std::size_t max_header_bytes)
    : lease_(std::move(lease)), parser_(max_header_bytes) {}

Response::~Response() {
  if (is_spoilt_ || !has_ended_ || failure_ || !parser_.keeps_alive()) return;
  if (connection().has_ended() || !connection().input().empty()) return;
  connection().rest();
  lease_.keep();
}

bool Response::parse_head() {
  if (!parser_.parse_head(connection().input())) return false;
  const std::string_view coding = find_header(headers(), "Content-Encoding");
  const auto is = [&](std::string_view name) { return boost::beast::iequals(coding, name); };
  if (is("gzip") || is("x-gzip") || is("deflate")) {
    inflater_ = std::make_unique<Inflater>();
  } else if (is("br") || is("zstd") ||
             is("compress")) {  // Other values are mistakes, like "utf-8".
    has_ended_ = true;
    failure_.emplace(ErrorKind::malformed, "the reply is compressed with " + std::string(coding) +
                                               ", which was not asked for");
  }
  return true;
}

std::string_view Response::next_piece() {
  if (has_ended_) return {};
  try {
    const std::string_view piece = decode_piece();
    if (piece.empty() && (parser_.is_done() || connection().has_ended())) end_body();
    return piece;
  } catch (const Error& error) {
    has_ended_ = true;
    failure_ = error;
    return {};
  }
}

std::string_view Response::decode_piece() {
  if (!inflater_) return parser_.parse_body(connection().input());
  while (true) {
    const std::string_view piece = inflater_->next();
    if (!piece.empty()) return piece;
    const std::string_view packed = parser_.parse_body(connection().input());
    if (packed.empty()) return {};
    inflater_->feed(packed);
  }
}

void Response::end_body() {
  has_ended_ = true;
  if (!connection().failure()) parser_.parse_close();
  if (!parser_.is_done()) {
    failure_ =
        connection().failure().value_or(connection_error("the server hung up", asio::error::eof));
  } else if (inflater_ && !inflater_->is_at_end()) {
    failure_.emplace(ErrorKind::truncated, "its gzip data was cut off");
  }
}

asio::awaitable<void> Response::read_all(std::string& text, std::size_t max_size) {
  while (!has_ended_ && text.size() <= max_size) {
    const std::string_view piece = next_piece();
    text += piece;
    if (piece.empty() && !has_ended_) co_await connection().read();
  }
}

/// Returns whether the body has ended.
bool Response::skip_buffered() {
  inflater_.reset();
  while (!next_piece().empty()) {
  }
  return has_ended_;
}

void Response::discard(std::unique_ptr<Response> response, const asio::any_io_executor& executor) {
  if (response->skip_buffered() || response->is_spoilt_ || !response->parser_.keeps_alive()) return;
  response->lease_.begin_draining();
  asio::co_spawn(executor, drain(std::move(response)), asio::detached);
}

asio::awaitable<void> Response::drain(std::unique_ptr<Response> response) {
  const asio::any_io_executor executor = co_await asio::this_coro::executor;
  const Clock::time_point deadline = Clock::now() + std::chrono::milliseconds(250);
  Watchdog give_up(executor, [&] { response->connection().cancel(); });
  give_up.expire_at(deadline);
  while (!response->skip_buffered() && Clock::now() < deadline)
    co_await response->connection().read();
  response.reset();
}

}  // namespace cochat::transport
