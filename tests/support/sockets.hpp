#pragma once

// Blocking sockets for the tests' own servers, which share no code with the library.

#ifdef _WIN32
#include <winsock2.h>
#include <ws2tcpip.h>
#else
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#endif

#include <cstdint>

namespace cochat::test {

// No child inherits any of these. `end_both_ways()` also ends a read on another thread.
#ifdef _WIN32

inline int as_socket(SOCKET socket) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a handle is a number.
  SetHandleInformation(reinterpret_cast<HANDLE>(socket), HANDLE_FLAG_INHERIT, 0);
  return static_cast<int>(socket);
}
inline int open_socket() {
  WSADATA version{};
  WSAStartup(MAKEWORD(2, 2), &version);
  return as_socket(socket(AF_INET, SOCK_STREAM, 0));
}
inline int accept_socket(int listener) { return as_socket(accept(listener, nullptr, nullptr)); }
inline void close_socket(int socket) { closesocket(socket); }
inline void end_both_ways(int socket) {
  shutdown(socket, SD_BOTH);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  CancelIoEx(reinterpret_cast<HANDLE>(std::intptr_t{socket}), nullptr);
}
inline void ignore_broken_pipes() {}
inline bool is_readable(std::intptr_t socket, int wait_ms) {
  WSAPOLLFD question{static_cast<SOCKET>(socket), POLLIN, 0};
  return WSAPoll(&question, 1, wait_ms) > 0;
}

#else

inline int open_socket() { return socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0); }
inline int accept_socket(int listener) { return accept4(listener, nullptr, nullptr, SOCK_CLOEXEC); }
inline void close_socket(int socket) { close(socket); }
inline void end_both_ways(int socket) { shutdown(socket, SHUT_RDWR); }
/// For this thread, and those that it starts.
inline void ignore_broken_pipes() {
  sigset_t one;
  sigemptyset(&one);
  sigaddset(&one, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &one, nullptr);
}
inline bool is_readable(std::intptr_t socket, int wait_ms) {
  pollfd question{static_cast<int>(socket), POLLIN, 0};
  return poll(&question, 1, wait_ms) > 0;
}

#endif

template <class Value>
void set_option(int socket, int level, int option, const Value& value) {
  setsockopt(socket, level, option, reinterpret_cast<const char*>(&value), sizeof value);
}

}  // namespace cochat::test
