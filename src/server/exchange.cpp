#include "server/exchange.hpp"

#include <algorithm>

#include "server/access.hpp"
#include "server/dialects/errors.hpp"
#include "server/dialects/served_dialect.hpp"
#include "server/error_reply.hpp"
#include "server/routes.hpp"

namespace cochat::server {
namespace {

/// Any other is ignored, not refused: a proxy may have added it, and the call does not depend on
/// it.
bool is_request_id(std::string_view text) {
  return !text.empty() && text.size() <= 128 &&
         std::ranges::all_of(text, [](char c) { return c > ' ' && c <= '~'; });
}

}  // namespace

Exchange::Exchange(Connection& connection, const Service& service, bool is_last)
    : connection(connection),
      service(service),
      memory(std::make_shared<Reservation>(service.budget)),
      parser_(config().limits),
      is_last_(is_last) {
  call.peer = connection.peer();
  call.end.outcome = Outcome::cancelled;
}

Caller Exchange::caller() {
  return {request().version,
          request().keep_alive && parser_.is_done() && !is_last_ && !connection.is_stopping()};
}

asio::awaitable<void> Exchange::read_head(Clock::time_point deadline) {
  try {
    co_await connection.read(parser_, Connection::Part::head, deadline, *memory);
  } catch (const Error&) {
    note_head();
    throw;
  }
  note_head();
}

void Exchange::note_head() {
  call.path = request().path;
  if (const Route* route = find_route(call.path, config())) call.route = route->path;
  api = api_of(call.path);
  headers = cors_headers(request(), config().cors_origins);
  if (!is_request_id(request().request_id)) return;
  call.caller_request_id = request().request_id;
  headers.emplace_back("X-Request-Id", call.caller_request_id);
}

asio::awaitable<void> Exchange::read_body(Clock::time_point deadline) {
  if (request().expects_continue && request().version >= 11 && !parser_.is_done()) {
    co_await connection.write("HTTP/1.1 100 Continue\r\n\r\n", "", config().times.stall);
  }
  co_await connection.read(parser_, Connection::Part::body, deadline, *memory);
}

asio::awaitable<void> Exchange::reply(std::string body) {
  std::string head = json_head(200, body.size(), caller(), headers);
  co_await send(std::move(head), std::move(body));
  settle(200, Outcome::finished);
}

asio::awaitable<void> Exchange::reply_without_body() {
  co_await send(empty_response(caller(), headers), "");
  settle(204, Outcome::finished);
}

asio::awaitable<void> Exchange::refuse(Error error) {
  settle(wire::status_of(error), Outcome::failed, error);
  memory->release();
  request().body = InputBuffer();
  report();
  co_await send(error_response(wire::served_dialect(api), for_caller(error), caller(), headers),
                "");
  if (!parser_.is_done()) co_await connection.linger();
}

void Exchange::refuse_now(const Error& error) {
  settle(wire::status_of(error), Outcome::cancelled);
  connection.write_now(error_response(wire::served_dialect(api), error, caller(), headers));
}

/// `head` may end with the start of the body.
asio::awaitable<void> Exchange::send(std::string head, std::string body) {
  const bool stays_open = caller().keep_alive;
  if (request().method == "HEAD") {
    head.resize(head.find("\r\n\r\n") + 4);
    body.clear();
  }
  co_await connection.write(head, body, config().times.stall);
  keep_alive = stays_open;
}

void Exchange::settle(int status, Outcome outcome, std::optional<Error> error) {
  call.status = status;
  call.end.outcome = outcome;
  call.end.error = std::move(error);
}

void Exchange::report() {
  if (!config().on_call || service.is_destroyed) return;
  call.duration = Clock::now() - start;
  config().on_call(call);
}

}  // namespace cochat::server
