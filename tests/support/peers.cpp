#include "support/peers.hpp"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <stdexcept>
#include <system_error>
#include <thread>
#include <utility>

namespace cochat::test {
namespace {

std::string variable_or(const char* name, const std::string& fallback) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : fallback;
}

/// The program's path, or empty. A user's `PATH` lacks /usr/sbin, where nginx is.
std::string find_program(std::string_view name) {
  std::istringstream folders(variable_or("PATH", "/usr/bin") + ":/usr/sbin");
  for (std::string folder; std::getline(folders, folder, ':');) {
    const std::filesystem::path path = std::filesystem::path(folder) / name;
    if (access(path.c_str(), X_OK) == 0) return path;
  }
  return "";
}

/// What to tell the user if `peer` is missing, or else empty.
std::string advice_for(Peer peer) {
  const auto installed = [](const char* file) { return std::filesystem::exists(peer_path(file)); };
  switch (peer) {
    case Peer::llama:
      return installed("eager.gguf") ? "" : "llama.cpp is missing: run tests/interop/install";
    case Peer::python_sdk:
      return installed("bin/python") ? "" : "the Python SDK is missing: run tests/interop/install";
    case Peer::node_sdk:
      return installed("node_modules/ai") && !find_program("node").empty()
                 ? ""
                 : "the Node SDKs are missing: run tests/interop/install";
    case Peer::mcp:
      return installed("mcp/modern.mjs") ? ""
                                         : "MCP's servers are missing: run tests/interop/install";
    case Peer::promtool:
      return installed("bin/promtool") ? "" : "promtool is missing: run tests/interop/install";
    case Peer::chromium:
      return find_program("chromium").empty() ? "Chromium is missing: install chromium" : "";
    case Peer::nginx:
      return find_program("nginx").empty() ? "nginx is missing: install nginx" : "";
    case Peer::tinyproxy:
      return find_program("tinyproxy").empty() ? "tinyproxy is missing: install tinyproxy-bin" : "";
  }
  return "";
}

sockaddr_in loopback_address(unsigned short port) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  address.sin_port = htons(port);
  return address;
}

/// Binds `socket` to a free port. While it does not listen, a server that names the port can have
/// it, but no one who asks for any free port will.
unsigned short reserve_port(int socket) {
  const int on = 1;
  for (const int option : {SO_REUSEADDR, SO_REUSEPORT}) {
    setsockopt(socket, SOL_SOCKET, option, &on, sizeof on);
  }
  sockaddr_in address = loopback_address(0);
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(socket, generic, size) != 0 || getsockname(socket, generic, &size) != 0) {
    throw std::system_error(errno, std::generic_category());
  }
  return ntohs(address.sin_port);
}

bool is_serving(unsigned short port, std::string_view health_path) {
  const int probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const sockaddr_in address = loopback_address(port);
  bool serving = connect(probe, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
  if (serving && !health_path.empty()) {
    const std::string request = "GET " + std::string(health_path) + " HTTP/1.0\r\n\r\n";
    std::string status(sizeof "HTTP/1.1 200" - 1, ' ');
    serving = send(probe, request.data(), request.size(), MSG_NOSIGNAL) > 0 &&
              recv(probe, status.data(), status.size(), MSG_WAITALL) > 0 && status.ends_with("200");
  }
  close(probe);
  return serving;
}

bool has_ended(const Process& process) {
  siginfo_t child{};
  return waitid(P_PID, static_cast<id_t>(process.id()), &child, WEXITED | WNOHANG | WNOWAIT) != 0 ||
         child.si_pid != 0;
}

}  // namespace

bool report_if_missing(Peer peer) {
  const std::string advice = advice_for(peer);
  if (advice.empty()) return false;
  if (variable_or("COCHAT_REQUIRE_PEERS", "").empty()) {
    [&] { GTEST_SKIP() << advice; }();
  } else {
    [&] { FAIL() << advice; }();
  }
  return true;
}

std::string peer_path(std::string_view relative) {
  const std::string cache = variable_or("XDG_CACHE_HOME", variable_or("HOME", "") + "/.cache");
  return std::filesystem::path(variable_or("COCHAT_PEERS", cache + "/cochat-peers")) / relative;
}

PeerServer::PeerServer()
    : reservation_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)),
      port_(reserve_port(reservation_)) {}

PeerServer::~PeerServer() { close(reservation_); }

bool PeerServer::await_log(std::string_view text) const {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  while (log().find(text) == std::string::npos) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return true;
}

void PeerServer::stop() {
  process_->signal(SIGTERM);
  process_->finish();
}

void PeerServer::start(std::vector<std::string> command, std::string_view health_path) {
  const std::string program = command.front();
  // Output goes to a file, since a pipe that no one reads would fill and stop the server.
  command.insert(command.begin(),
                 {"sh", "-c", R"(exec "$@" >>"$0" 2>&1)", folder_.write("log", "")});
  process_.emplace(command);
  while (!is_serving(port_, health_path)) {
    if (has_ended(*process_)) throw std::runtime_error(program + " did not start:\n" + log());
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

LlamaServer::LlamaServer(const std::vector<std::string>& flags, const std::string& weights) {
  std::vector<std::string> command{peer_path("bin/llama-server"), "--offline", "--threads", "1"};
  command.insert(command.end(), {"--host", "127.0.0.1", "--port", std::to_string(port())});
  command.insert(command.end(),
                 {"--model", peer_path(weights + ".gguf"), "--alias", "tiny", "--jinja"});
  command.insert(command.end(),
                 {"--chat-template-file", source_path("tests/interop/llama/chatml.jinja")});
  command.insert(command.end(), flags.begin(), flags.end());
  start(std::move(command), "/health");
}

std::string LlamaServer::url() const {
  return "http://127.0.0.1:" + std::to_string(port()) + "/v1";
}

ClientConfig LlamaServer::config() const {
  ClientConfig config;
  config.base_url = url();
  config.model = "tiny";
  config.max_retries = 0;
  return config;
}

Nginx::Nginx(std::string_view in_server, const ServerTls& tls, std::string_view in_http,
             bool has_master)
    : secure_(!tls.certificate_file.empty()), has_master_(has_master) {
  std::ostringstream text;
  // Workers that root starts would otherwise lose the right to their folder.
  const char* const with_master = geteuid() == 0 ? "user root; " : "";
  text << (has_master ? with_master : "master_process off; ")
       << "daemon off; pid nginx.pid; events {}\nhttp {\naccess_log off;\n";
  for (const char* use : {"client_body", "proxy", "fastcgi", "uwsgi", "scgi"}) {
    text << use << "_temp_path " << use << ";\n";
  }
  text << in_http << "\nserver {\nlisten 127.0.0.1:" << port() << (secure_ ? " ssl" : "")
       << (tls.offers_http2 ? " http2;\n" : ";\n");
  if (secure_) {
    text << "ssl_protocols TLSv1.2 TLSv1.3;\nssl_certificate " << tls.certificate_file
         << ";\nssl_certificate_key " << tls.key_file << ";\n";
  }
  if (!tls.client_ca_file.empty()) {
    text << "ssl_verify_client on;\nssl_client_certificate " << tls.client_ca_file << ";\n";
  }
  text << in_server << "\n}\n}\n";
  start({find_program("nginx"), "-e", "stderr", "-p", folder().path(), "-c",
         folder().write("nginx.conf", text.str())});
}

/// A master that is killed leaves its workers running.
Nginx::~Nginx() {
  if (has_master_) stop();
}

std::string Nginx::proxy_to(unsigned short port) {
  return "location / { proxy_pass http://127.0.0.1:" + std::to_string(port) +
         "; proxy_http_version 1.1; proxy_buffering off; }\n";
}

std::string Nginx::url(std::string_view host) const {
  std::ostringstream text;
  text << (secure_ ? "https://" : "http://") << host << ':' << port() << "/v1";
  return text.str();
}

Tinyproxy::Tinyproxy(std::string_view directives) {
  std::ostringstream text;
  text << "Listen 127.0.0.1\nPort " << port() << "\nLogLevel Connect\n" << directives << '\n';
  start({find_program("tinyproxy"), "-d", "-c", folder().write("tinyproxy.conf", text.str())});
}

std::string Tinyproxy::url(std::string_view credentials) const {
  std::ostringstream text;
  text << "http://" << credentials << (credentials.empty() ? "" : "@") << "127.0.0.1:" << port();
  return text.str();
}

}  // namespace cochat::test
