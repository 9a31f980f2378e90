// Replays answers on 127.0.0.1 until its standard input ends.
//
// usage: bench_server FOLDER [CERTIFICATE KEY]
//
// It prints its port first, and the number of connections that it accepted last. A request's model
// is SHAPE-COUNT-PERIOD: COUNT events from the file FOLDER/SHAPE (see answers.py), one write every
// PERIOD ms, or with 0 as fast as the client reads.

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <strings.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <iostream>
#include <memory>
#include <queue>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "replay.hpp"

namespace bench {
namespace {

long now_ms() {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::milliseconds>(now).count();
}

/// A non-blocking socket, plain or TLS. A transfer gives its size, 0 to wait, or -1 at the end.
class Socket {
 public:
  Socket(int descriptor, SSL_CTX* context) : descriptor_(descriptor) {
    if (context == nullptr) return;
    tls_ = SSL_new(context);
    SSL_set_fd(tls_, descriptor);
    SSL_set_accept_state(tls_);
  }
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket() {
    SSL_free(tls_);
    close(descriptor_);
  }

  long receive(char* into, int size) {
    return outcome(tls_ ? SSL_read(tls_, into, size) : read(descriptor_, into, size));
  }
  long send(const char* from, int size) {
    return outcome(tls_ ? SSL_write(tls_, from, size) : write(descriptor_, from, size));
  }

 private:
  long outcome(long size) const {
    if (size > 0) return size;
    if (tls_ == nullptr) return size < 0 && errno == EAGAIN ? 0 : -1;
    const int error = SSL_get_error(tls_, static_cast<int>(size));
    ERR_clear_error();
    return error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE ? 0 : -1;
  }

  int descriptor_;
  SSL* tls_ = nullptr;
};

struct Connection {
  Connection(int descriptor, SSL_CTX* tls) : socket(descriptor, tls) {}

  Socket socket;
  std::string in;
  std::string out;
  std::size_t written = 0;
  Replay replay;
};

/// Removes a whole request from `in` and gives its model. Empty: more must come.
std::string take_model(std::string& in) {
  const std::size_t head = in.find("\r\n\r\n");
  if (head == std::string::npos) return "";
  const char* length = strcasestr(in.c_str(), "\r\ncontent-length:");
  if (length == nullptr) throw std::runtime_error("a request has no Content-Length");
  const std::size_t end = head + 4 + std::strtoul(std::strchr(length, ':') + 1, nullptr, 10);
  if (in.size() < end) return "";
  std::array<char, 64> model{};
  const char* member = std::strstr(in.c_str() + head, R"("model")");
  if (std::sscanf(in.c_str(), "POST /v1/models/%63[^:]", model.data()) != 1 &&  // Gemini's path.
      (member == nullptr || std::sscanf(member, R"("model" : "%63[^"])", model.data()) != 1)) {
    throw std::runtime_error("a request names no model");
  }
  in.erase(0, end);
  return model.data();
}

class Server {
 public:
  Server(std::string folder, SSL_CTX* tls) : shapes_(std::move(folder)), tls_(tls) {
    sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    if (bind(listener_, generic, size) != 0 || listen(listener_, 65535) != 0 ||
        getsockname(listener_, generic, &size) != 0) {
      throw std::runtime_error("cannot listen on 127.0.0.1");
    }
    watch(STDIN_FILENO, EPOLLIN, input_id);
    watch(listener_, EPOLLIN, listener_id);
    std::cout << ntohs(address.sin_port) << '\n' << std::flush;
  }

  /// Serves until standard input ends, and gives the number of connections.
  long run() {
    std::array<epoll_event, 256> events{};
    while (true) {
      const long wait = due_.empty() ? -1 : std::max(0L, due_.top().first - now_ms());
      const int count = epoll_wait(epoll_, events.data(), events.size(), static_cast<int>(wait));
      for (int i = 0; i < count; ++i) {
        const long id = static_cast<long>(events[i].data.u64);
        if (id == input_id) return accepted_;
        if (id == listener_id) {
          accept_all();
        } else if (Connection& peer = connections_.at(id); !receive(id, peer) || !flush(peer)) {
          connections_.erase(id);
        }
      }
      send_what_is_due();
    }
  }

 private:
  static constexpr long input_id = -1;
  static constexpr long listener_id = -2;
  static constexpr std::size_t write_size = 65536;

  void watch(int descriptor, std::uint32_t events, long id) const {
    epoll_event event{events, {.u64 = static_cast<std::uint64_t>(id)}};
    epoll_ctl(epoll_, EPOLL_CTL_ADD, descriptor, &event);
  }

  void accept_all() {
    for (int next = 0; (next = accept4(listener_, nullptr, nullptr, SOCK_NONBLOCK)) >= 0;) {
      const int on = 1;
      setsockopt(next, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
      connections_.try_emplace(accepted_, next, tls_);
      watch(next, EPOLLIN | EPOLLOUT | EPOLLET, accepted_++);
    }
    if (errno == EMFILE) throw std::runtime_error("too many open files: raise ulimit -n");
  }

  bool receive(long id, Connection& peer) {
    long size = 0;
    while ((size = peer.socket.receive(buffer_.data(), static_cast<int>(buffer_.size()))) > 0) {
      peer.in.append(buffer_.data(), size);
    }
    if (const std::string model = peer.replay.done() ? take_model(peer.in) : ""; !model.empty()) {
      peer.replay = Replay(shapes_, model, peer.out);
      // Streams are spread over the period, as those of real users are.
      const long period = peer.replay.period_ms();
      if (period > 0) due_.emplace((now_ms() / period + 1) * period + id % period, id);
    }
    return size == 0;
  }

  /// Writes until the socket is full or nothing is due. False: the connection has ended.
  static bool flush(Connection& peer) {
    while (true) {
      if (peer.written == peer.out.size()) {
        peer.out.clear();
        peer.written = 0;
      }
      while (!peer.replay.done() && peer.replay.period_ms() == 0 && peer.out.size() < write_size) {
        peer.replay.append_next(peer.out);
      }
      if (peer.out.empty()) return true;
      const long size = peer.socket.send(peer.out.data() + peer.written,
                                         static_cast<int>(peer.out.size() - peer.written));
      if (size <= 0) return size == 0;
      peer.written += size;
    }
  }

  void send_what_is_due() {
    for (const long now = now_ms(); !due_.empty() && due_.top().first <= now;) {
      const auto [time, id] = due_.top();
      due_.pop();
      const auto found = connections_.find(id);
      if (found == connections_.end()) continue;
      Connection& peer = found->second;
      peer.replay.append_next(peer.out);
      if (!flush(peer)) {
        connections_.erase(found);
      } else if (!peer.replay.done()) {
        due_.emplace(time + peer.replay.period_ms(), id);
      }
    }
  }

  using Due = std::pair<long, long>;  // The time, and the connection's id.

  Shapes shapes_;
  SSL_CTX* tls_;
  int listener_ = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
  int epoll_ = epoll_create1(0);
  long accepted_ = 0;
  std::unordered_map<long, Connection> connections_;
  std::priority_queue<Due, std::vector<Due>, std::greater<>> due_;
  std::array<char, 65536> buffer_{};
};

using TlsContext = std::unique_ptr<SSL_CTX, decltype([](SSL_CTX* tls) { SSL_CTX_free(tls); })>;

TlsContext load_certificate(const char* certificate_file, const char* key_file) {
  TlsContext tls(SSL_CTX_new(TLS_server_method()));
  SSL_CTX_set1_groups_list(tls.get(), "X25519");
  SSL_CTX_set_mode(tls.get(), SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
  if (SSL_CTX_use_certificate_chain_file(tls.get(), certificate_file) != 1 ||
      SSL_CTX_use_PrivateKey_file(tls.get(), key_file, SSL_FILETYPE_PEM) != 1) {
    throw std::runtime_error("cannot load the certificate and its key");
  }
  return tls;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  if (argc != 2 && argc != 4) throw std::runtime_error("usage: FOLDER [CERTIFICATE KEY]");
  std::signal(SIGPIPE, SIG_IGN);
  const bench::TlsContext tls = argc == 4 ? bench::load_certificate(argv[2], argv[3]) : nullptr;
  const long connections = bench::Server(argv[1], tls.get()).run();
  std::cout << connections << '\n';
} catch (const std::exception& error) {
  std::cerr << "bench_server: " << error.what() << '\n';
  return 1;
}
