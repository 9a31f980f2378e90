#pragma once

#include <cochat/server.hpp>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "server/input_buffer.hpp"

namespace cochat::server {

/// All that the server keeps of a request.
struct HttpRequest {
  std::string method;
  std::string path;  ///< Without the query.
  unsigned version = 11;
  bool keep_alive = false;
  bool expects_continue = false;
  bool asks_for_websocket = false;
  std::string authorization;
  std::string api_key;
  std::string request_id;
  std::string betas;             ///< Of all `anthropic-beta` headers, with commas between them.
  bool asks_for_method = false;  ///< As a browser's preflight does.
  std::string asked_headers;     ///< Those that a preflight asks for.
  std::vector<std::string> hosts;
  std::vector<std::string> origins;
  InputBuffer body;
};

/// Parses one HTTP request from bytes as they come. It stops after the head, so that a request
/// can be refused before its body is read.
class RequestParser {
 public:
  explicit RequestParser(const ServerLimits& limits);
  RequestParser(const RequestParser&) = delete;
  RequestParser& operator=(const RequestParser&) = delete;
  ~RequestParser();

  /// Returns how many bytes it used; give it the rest again, with more. Throws a refusal.
  std::size_t put(std::string_view bytes);
  /// Up to `size` bytes of room at the end of the body, if that has a length and is not whole. What
  /// is read there and then given to `put()` is not copied.
  boost::asio::mutable_buffer body_room(std::size_t size);
  bool has_head() const noexcept;
  bool is_done() const noexcept;
  /// About how many bytes `request()` holds.
  std::size_t size() const noexcept;
  HttpRequest& request() noexcept;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace cochat::server
