#pragma once

#include <openssl/types.h>

#include <exception>
#include <functional>
#include <string_view>

#include "support/script_server.hpp"

namespace cochat::test {

/// Ends a script that writes to a client that has gone.
struct ClientGone : std::exception {};

/// The server's end of one HTTP/2 stream, for an `Exchange`.
class ScriptStream {
 public:
  virtual void begin(int status, const Headers& headers) = 0;
  /// Blocks until flow control has let all of it go.
  virtual void write(std::string_view bytes, bool is_last) = 0;
  virtual void refuse(bool requires_http1) = 0;
  virtual void go_silent() = 0;
  virtual void set_stream_limit(int limit) = 0;
  /// Closes the whole connection, with no GOAWAY.
  virtual void hang_up() = 0;
  virtual void wait_for_close() = 0;

 protected:
  ~ScriptStream() = default;
};

/// Runs `play` on a thread for each request, until the connection has closed and all have returned.
void serve_http2(SSL* tls, int stream_limit,
                 const std::function<void(ScriptStream&, SeenRequest)>& play);

}  // namespace cochat::test
