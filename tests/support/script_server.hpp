#pragma once

#include <cochat/config.hpp>
#include <cochat/observer.hpp>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace cochat::test {

/// A request as the server saw it.
struct SeenRequest {
  std::string method;
  std::string target;
  std::map<std::string, std::string> headers;  ///< By lower-case name.
  std::string body;
};

class ScriptConnection;
class ScriptStream;

/// One request, and the means to answer it byte by byte. A write to a client that has gone ends
/// the script with an exception, which the server swallows. In HTTP/2 a script that returns before
/// the end of its response resets the stream.
class Exchange {
 public:
  Exchange(ScriptConnection& connection, SeenRequest request, int number)
      : request(std::move(request)), number(number), connection_(&connection) {}
  Exchange(ScriptStream& stream, SeenRequest request, int number)
      : request(std::move(request)), number(number), stream_(&stream) {}

  /// A whole response with a length. The connection stays open for another request.
  void respond(int status, std::string_view body, const Headers& headers = {});
  /// The head of a chunked response.
  void begin(int status = 200, const Headers& headers = {});
  /// One HTTP chunk.
  void chunk(std::string_view bytes);
  /// The last HTTP chunk. The connection stays open for another request.
  void end();
  /// Raw bytes of HTTP/1.1. Unless the response is ended, the connection closes when the script
  /// returns.
  void send(std::string_view bytes);
  /// Closes the connection when the script returns, whatever was sent.
  void close();
  /// Makes the close a TCP reset, or resets the stream.
  void reset();
  /// Says, in HTTP/2, that the request was not run, and perhaps that it needs HTTP/1.1.
  void refuse(bool requires_http1 = false);
  /// Makes a connection of HTTP/2 send nothing more, though it stays open.
  void go_silent();
  /// Tells the client how many streams this connection of HTTP/2 takes from now on.
  void set_stream_limit(int limit);
  /// Blocks until the client hangs up or resets the stream, or the server is destroyed.
  void wait_for_close();

  bool is_http2() const { return stream_ != nullptr; }
  bool keeps_open() const { return keeps_open_; }

  const SeenRequest request;
  const int number;  ///< 1 for the server's first request.

 private:
  ScriptConnection* connection_ = nullptr;
  ScriptStream* stream_ = nullptr;
  bool keeps_open_ = false;
};

/// How many streams a connection of HTTP/2 takes by default.
inline constexpr int script_stream_limit = 8;

/// The PEM files of a TLS server, and how it takes connections.
struct ServerTls {
  std::string certificate_file;
  std::string key_file;
  std::string client_ca_file;  ///< If set, a client must show a certificate that this CA signed.
  std::string ca_file;         ///< If set, `ScriptServer::config()` trusts it.
  bool offers_http2 = false;
  /// The stream limit of each connection in turn. The last holds for the rest.
  std::vector<int> stream_limits{script_stream_limit};
  std::size_t stuck_handshakes = 0;  ///< So many first connections get no answer.
};

/// An HTTP server on 127.0.0.1 that runs `script` for each request, on a thread for each
/// connection or stream. It shares no code with the library.
class ScriptServer {
 public:
  using Script = std::function<void(Exchange&)>;

  explicit ScriptServer(Script script, const ServerTls& tls = {});
  ~ScriptServer();

  unsigned short port() const;
  /// Such as "http://127.0.0.1:4711/v1".
  std::string url() const;
  /// A config for this server, with a model and no retries.
  ClientConfig config() const;
  std::vector<SeenRequest> requests() const;
  std::size_t connections() const;
  std::size_t resumed_sessions() const;
  /// Block until so many have come, or closed.
  void wait_for_requests(std::size_t count) const;
  void wait_for_closed(std::size_t count) const;
  /// Blocks until so many scripts have ended, as one that stalls does when its client leaves.
  void wait_for_ended(std::size_t count) const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

/// `json` as one SSE event.
std::string event(std::string_view json);
/// The event of a chunk with this content, which must need no escapes.
std::string text_event(std::string_view text, std::string_view finish_reason = "");
inline const std::string done_event = "data: [DONE]\n\n";
/// A script that streams `text` as a complete answer.
ScriptServer::Script answer_with(std::string_view text);

}  // namespace cochat::test
