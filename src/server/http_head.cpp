#include "server/http_head.hpp"

#include <algorithm>
#include <boost/beast/core/string.hpp>
#include <boost/beast/http/rfc7230.hpp>
#include <boost/beast/http/status.hpp>

#include "server/error_reply.hpp"

namespace cochat::server {
namespace {

bool same_name(std::string_view a, std::string_view b) { return boost::beast::iequals(a, b); }

bool is_header_name(std::string_view name) {
  const boost::beast::http::token_list tokens(name);
  return tokens.begin() != tokens.end() && (*tokens.begin()).size() == name.size();
}

/// Each of `more` replaces the one of its name in `own`.
std::string head(int status, const Headers& own, Caller caller, const Headers& more) {
  namespace http = boost::beast::http;
  std::string text = "HTTP/1.1 " + std::to_string(status) + ' ';
  text += std::string_view(http::obsolete_reason(http::int_to_status(status)));
  const auto add = [&text](std::string_view name, std::string_view value) {
    text.append("\r\n").append(name).append(": ").append(value);
  };
  for (const auto& header : own) {
    const auto replaces = [&](const auto& other) { return same_name(other.first, header.first); };
    if (std::ranges::none_of(more, replaces)) add(header.first, header.second);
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

bool is_header_value(std::string_view text) {
  return std::ranges::none_of(
      text, [](unsigned char byte) { return (byte < ' ' && byte != '\t') || byte == 0x7f; });
}

void check_headers(const Headers& headers) {
  for (const auto& [name, value] : headers) {
    if (!is_header_name(name) || !is_header_value(value)) {
      throw Error(ErrorKind::invalid_request,
                  "the header \"" + name + "\" has a character that HTTP does not allow");
    }
    if (same_name(name, "Content-Length") || same_name(name, "Transfer-Encoding") ||
        same_name(name, "Connection")) {
      throw Error(ErrorKind::invalid_request, "the header \"" + name + "\" is set by cochat");
    }
  }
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

std::string error_response(const Error& error, Caller caller, const Headers& more) {
  const std::string body = error_json(error);
  const Headers own = with_json_body(error_headers(error), body.size());
  return head(status_of(error), own, caller, more) + body;
}

}  // namespace cochat::server
