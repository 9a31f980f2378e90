#include "server/http_head.hpp"

#include <boost/beast/http/status.hpp>

#include "base/headers.hpp"
#include "server/dialects/errors.hpp"
#include "server/error_reply.hpp"

namespace cochat::server {
namespace {

/// Each of `more` replaces the one of its name in `own`.
std::string head(int status, const Headers& own, Caller caller, const Headers& more) {
  namespace http = boost::beast::http;
  std::string text = "HTTP/1.1 " + std::to_string(status) + ' ';
  text += std::string_view(http::obsolete_reason(http::int_to_status(status)));
  const auto add = [&text](std::string_view name, std::string_view value) {
    text.append("\r\n").append(name).append(": ").append(value);
  };
  for (const auto& [name, value] : own) {
    if (!find_header(more, name)) add(name, value);
  }
  for (const auto& [name, value] : more) add(name, value);
  add("X-Content-Type-Options", "nosniff");
  if (!caller.keep_alive) add("Connection", "close");
  return text += "\r\n\r\n";
}

Headers with_json_body(Headers headers, std::size_t length) {
  headers.emplace_back("Content-Type", "application/json");
  headers.emplace_back("Content-Length", std::to_string(length));
  return headers;
}

}  // namespace

void check_headers(const Headers& headers) {
  for (const auto& [name, value] : headers) check_header(name, value, {"Connection"});
}

std::string stream_head(Caller caller, const Headers& more) {
  Headers own{{"Content-Type", "text/event-stream; charset=utf-8"},
              {"Cache-Control", "no-cache"},
              {"X-Accel-Buffering", "no"}};  // Or nginx would batch the frames.
  if (caller.takes_chunks) own.emplace_back("Transfer-Encoding", "chunked");
  return head(200, own, caller, more);
}

std::string json_head(int status, std::size_t length, Caller caller, const Headers& more) {
  return head(status, with_json_body({}, length), caller, more);
}

std::string empty_response(Caller caller, const Headers& more) {
  return head(204, {}, caller, more);
}

std::string error_response(const wire::ServedDialect& dialect, const Error& error, Caller caller,
                           const Headers& more) {
  const std::string body = dialect.encode_error(error);
  const Headers own = with_json_body(error_headers(error), body.size());
  return head(wire::status_of(error), own, caller, more) + body;
}

}  // namespace cochat::server
