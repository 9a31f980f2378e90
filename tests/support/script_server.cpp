#include "support/script_server.hpp"

#include <openssl/ssl.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <sstream>
#include <stdexcept>
#include <thread>

#include "support/script_http2.hpp"
#include "support/sockets.hpp"
#include "support/system.hpp"

namespace cochat::test {

/// A blocking socket, with or without TLS.
class ScriptConnection {
 public:
  ScriptConnection(int socket, SSL_CTX* context)
      : socket_(socket), tls_(context != nullptr ? SSL_new(context) : nullptr, SSL_free) {
    set_option(socket_, IPPROTO_TCP, TCP_NODELAY, 1);
    if (!tls_) return;
    SSL_set_fd(tls_.get(), socket_);
    if (SSL_accept(tls_.get()) != 1) throw ClientGone();
  }

  bool is_resumed() const { return tls_ && SSL_session_reused(tls_.get()) == 1; }

  /// Null unless the handshake has chosen HTTP/2.
  SSL* http2() const {
    const unsigned char* name = nullptr;
    unsigned size = 0;
    if (tls_) SSL_get0_alpn_selected(tls_.get(), &name, &size);
    return size > 0 ? tls_.get() : nullptr;
  }

  void write(std::string_view bytes) {
    while (!bytes.empty()) {
      const int most = static_cast<int>(bytes.size());
      const auto size =
          tls_ ? SSL_write(tls_.get(), bytes.data(), most) : ::send(socket_, bytes.data(), most, 0);
      if (size <= 0) throw ClientGone();
      bytes.remove_prefix(size);
    }
  }

  bool read_more() {
    std::array<char, 16384> buffer{};
    const auto size = tls_ ? SSL_read(tls_.get(), buffer.data(), sizeof buffer)
                           : recv(socket_, buffer.data(), sizeof buffer, 0);
    if (size > 0) unread_.append(buffer.data(), size);
    return size > 0;
  }

  SeenRequest read_request() {
    SeenRequest request;
    std::istringstream(read_line()) >> request.method >> request.target;
    for (std::string line = read_line(); !line.empty(); line = read_line()) {
      std::string name = line.substr(0, line.find(':'));
      for (char& letter : name) letter = static_cast<char>(std::tolower(letter));
      std::string& value = request.headers[name];
      value += (value.empty() ? "" : ", ") + line.substr(std::min(line.size(), name.size() + 2));
    }
    const auto length = request.headers.find("content-length");
    if (length != request.headers.end()) request.body = read_bytes(std::stoul(length->second));
    return request;
  }

  void reset_on_close() const { set_option(socket_, SOL_SOCKET, SO_LINGER, linger{1, 0}); }

 private:
  std::string read_bytes(std::size_t size) {
    while (unread_.size() < size) {
      if (!read_more()) throw ClientGone();
    }
    std::string bytes = unread_.substr(0, size);
    unread_.erase(0, size);
    return bytes;
  }

  std::string read_line() {
    while (unread_.find("\r\n") == std::string::npos) {
      if (!read_more()) throw ClientGone();
    }
    std::string line = read_bytes(unread_.find("\r\n"));
    read_bytes(2);
    return line;
  }

  int socket_;
  std::unique_ptr<SSL, decltype(&SSL_free)> tls_;
  std::string unread_;
};

namespace {

std::string response_head(int status, const Headers& headers, const std::string& framing) {
  std::string head = "HTTP/1.1 " + std::to_string(status) + " Status\r\n";
  for (const auto& [name, value] : headers) head.append(name).append(": " + value + "\r\n");
  return head + framing + "\r\n\r\n";
}

int choose_http2(SSL*, const unsigned char** chosen, unsigned char* size,
                 const unsigned char* offers, unsigned offers_size, void*) {
  if (!std::string(offers, offers + offers_size).starts_with("\2h2")) return SSL_TLSEXT_ERR_NOACK;
  *chosen = offers + 1;
  *size = 2;
  return SSL_TLSEXT_ERR_OK;
}

std::shared_ptr<SSL_CTX> server_context(const ServerTls& tls) {
  if (tls.certificate_file.empty()) return nullptr;
  std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  if (SSL_CTX_use_certificate_chain_file(context.get(), tls.certificate_file.c_str()) != 1 ||
      SSL_CTX_use_PrivateKey_file(context.get(), tls.key_file.c_str(), SSL_FILETYPE_PEM) != 1) {
    throw std::runtime_error("cannot load " + tls.certificate_file);
  }
  if (tls.offers_http2) SSL_CTX_set_alpn_select_cb(context.get(), choose_http2, nullptr);
  if (!tls.client_ca_file.empty()) {
    SSL_CTX_load_verify_file(context.get(), tls.client_ca_file.c_str());
    SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
    const unsigned char session_context = 1;
    SSL_CTX_set_session_id_context(context.get(), &session_context, 1);
  }
  return context;
}

}  // namespace

void Exchange::respond(int status, std::string_view body, const Headers& headers) {
  if (stream_ != nullptr) {
    stream_->begin(status, headers);
    return stream_->write(body, true);
  }
  const std::string length = "Content-Length: " + std::to_string(body.size());
  send(response_head(status, headers, length).append(body));
  keeps_open_ = true;
}

void Exchange::begin(int status, const Headers& headers) {
  if (stream_ != nullptr) return stream_->begin(status, headers);
  send(response_head(status, headers, "Transfer-Encoding: chunked"));
}

void Exchange::chunk(std::string_view bytes) {
  if (stream_ != nullptr) return stream_->write(bytes, false);
  std::ostringstream framed;
  framed << std::hex << bytes.size() << "\r\n" << bytes << "\r\n";
  send(framed.view());
}

void Exchange::end() {
  if (stream_ != nullptr) return stream_->write("", true);
  chunk("");
  keeps_open_ = true;
}

void Exchange::send(std::string_view bytes) { connection_->write(bytes); }

void Exchange::close() {
  if (stream_ != nullptr) stream_->hang_up();
  keeps_open_ = false;
}

void Exchange::refuse(bool requires_http1) { stream_->refuse(requires_http1); }

void Exchange::go_silent() { stream_->go_silent(); }

void Exchange::set_stream_limit(int limit) { stream_->set_stream_limit(limit); }

void Exchange::reset() {
  if (stream_ != nullptr) return;
  connection_->reset_on_close();
  close();
}

void Exchange::wait_for_close() {
  if (stream_ != nullptr) return stream_->wait_for_close();
  while (connection_->read_more()) {
  }
  close();
}

class ScriptServer::Impl {
 public:
  Impl(Script script, const ServerTls& tls)
      : script_(std::move(script)),
        settings_(tls),
        tls_(server_context(tls)),
        listener_(open_socket()) {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    if (bind(listener_, generic, size) != 0 || listen(listener_, SOMAXCONN) != 0 ||
        getsockname(listener_, generic, &size) != 0) {
      throw std::runtime_error("cannot listen on loopback");
    }
    port_ = ntohs(address.sin_port);
    acceptor_ = std::thread([this] { accept_all(); });
  }

  ~Impl() {
    is_ending_ = true;
    end_both_ways(listener_);
    acceptor_.join();
    std::unique_lock lock(mutex_);
    for (const auto& open : open_) end_both_ways(open.first);
    changed_.wait(lock, [this] { return open_.empty(); });
    lock.unlock();
    if (last_ended_.joinable()) last_ended_.join();
    close_socket(listener_);
  }

 private:
  friend ScriptServer;

  void accept_all() {
    ignore_broken_pipes();
    while (!is_ending_) {
      if (!is_readable(listener_, is_windows ? 10 : -1)) continue;  // Nothing wakes it there.
      const int socket = accept_socket(listener_);
      if (socket < 0) return;
      const std::lock_guard lock(mutex_);
      open_[socket] = std::thread([this, socket, earlier = connections_++] {
        serve(socket, earlier);
        retire(socket);
      });
    }
  }

  void serve(int socket, std::size_t earlier) {
    try {
      if (earlier < settings_.stuck_handshakes) {
        for (ScriptConnection deaf(socket, nullptr); deaf.read_more();) continue;
        return;
      }
      ScriptConnection connection(socket, tls_.get());
      if (connection.is_resumed()) {
        const std::lock_guard lock(mutex_);
        ++resumed_;
      }
#ifdef COCHAT_HTTP2
      if (SSL* tls = connection.http2()) {
        const std::vector<int>& limits = settings_.stream_limits;
        const int limit = limits[std::min(earlier, limits.size() - 1)];
        return serve_http2(tls, limit, [this](ScriptStream& stream, SeenRequest request) {
          play(stream, std::move(request));
        });
      }
#endif
      while (play(connection, connection.read_request())) {
      }
    } catch (const ClientGone&) {
      return;  // How most connections end.
    }
  }

  /// Runs the script, and returns whether a connection of HTTP/1.1 stays open.
  template <class Peer>
  bool play(Peer& peer, SeenRequest request) {
    const int number = record(request);
    Exchange exchange(peer, std::move(request), number);
    bool keeps_open = false;
    try {
      script_(exchange);
      keeps_open = exchange.keeps_open();
    } catch (const ClientGone&) {
      keeps_open = false;
    }
    const std::lock_guard lock(mutex_);
    ++ended_;
    changed_.notify_all();
    return keeps_open;
  }

  int record(const SeenRequest& request) {
    const std::lock_guard lock(mutex_);
    requests_.push_back(request);
    changed_.notify_all();
    return static_cast<int>(requests_.size());
  }

  /// Each thread joins the one that ended before it, so that they do not pile up.
  void retire(int socket) {
    std::unique_lock lock(mutex_);
    std::thread earlier = std::exchange(last_ended_, std::move(open_.extract(socket).mapped()));
    close_socket(socket);
    changed_.notify_all();
    lock.unlock();
    if (earlier.joinable()) earlier.join();
  }

  Script script_;
  ServerTls settings_;
  std::shared_ptr<SSL_CTX> tls_;
  int listener_;
  std::atomic<bool> is_ending_ = false;
  unsigned short port_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<SeenRequest> requests_;
  std::size_t connections_ = 0;
  std::size_t resumed_ = 0;
  std::size_t ended_ = 0;
  std::map<int, std::thread> open_;  // By socket.
  std::thread last_ended_;
  std::thread acceptor_;
};

ScriptServer::ScriptServer(Script script, const ServerTls& tls)
    : impl_(std::make_unique<Impl>(std::move(script), tls)) {}

ScriptServer::~ScriptServer() = default;

unsigned short ScriptServer::port() const { return impl_->port_; }

std::string ScriptServer::url() const {
  return (impl_->tls_ ? "https://127.0.0.1:" : "http://127.0.0.1:") + std::to_string(port()) +
         "/v1";
}

ClientConfig ScriptServer::config() const {
  ClientConfig config;
  config.base_url = url();
  config.model = "m";
  config.max_retries = 0;
  config.tls.ca_file = impl_->settings_.ca_file;
  return config;
}

std::vector<SeenRequest> ScriptServer::requests() const {
  const std::lock_guard lock(impl_->mutex_);
  return impl_->requests_;
}

std::size_t ScriptServer::connections() const {
  const std::lock_guard lock(impl_->mutex_);
  return impl_->connections_;
}

std::size_t ScriptServer::resumed_sessions() const {
  const std::lock_guard lock(impl_->mutex_);
  return impl_->resumed_;
}

void ScriptServer::wait_for_requests(std::size_t count) const {
  std::unique_lock lock(impl_->mutex_);
  impl_->changed_.wait(lock, [&] { return impl_->requests_.size() >= count; });
}

void ScriptServer::wait_for_closed(std::size_t count) const {
  std::unique_lock lock(impl_->mutex_);
  impl_->changed_.wait(lock, [&] { return impl_->connections_ - impl_->open_.size() >= count; });
}

void ScriptServer::wait_for_ended(std::size_t count) const {
  std::unique_lock lock(impl_->mutex_);
  impl_->changed_.wait(lock, [&] { return impl_->ended_ >= count; });
}

std::string event(std::string_view json) { return "data: " + std::string(json) + "\n\n"; }

std::string text_event(std::string_view text, std::string_view finish_reason) {
  const std::string finish =
      finish_reason.empty() ? "null" : '"' + std::string(finish_reason) + '"';
  return event(R"({"id":"c1","model":"m","choices":[{"index":0,"delta":{"content":")" +
               std::string(text) + R"("},"finish_reason":)" + finish + "}]}");
}

ScriptServer::Script answer_with(std::string_view text) {
  return [body = text_event(text, "stop") + done_event](Exchange& exchange) {
    exchange.respond(200, body, {{"Content-Type", "text/event-stream"}});
  };
}

}  // namespace cochat::test
