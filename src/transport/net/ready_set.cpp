#include "transport/net/ready_set.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <boost/asio/error.hpp>
#include <cerrno>

#ifdef __linux__
#include <sys/epoll.h>
#endif

namespace cochat::transport::ready_set {

#ifdef __linux__

int open() noexcept { return ::epoll_create1(EPOLL_CLOEXEC); }

bool add(int set, int socket, void* owner) noexcept {
  epoll_event event{EPOLLIN | EPOLLRDHUP | EPOLLET, {.ptr = owner}};
  return ::epoll_ctl(set, EPOLL_CTL_ADD, socket, &event) == 0;
}

void remove(int set, int socket) noexcept { ::epoll_ctl(set, EPOLL_CTL_DEL, socket, nullptr); }

std::span<Arrival> take(int set, std::span<Arrival, max_arrivals> room) noexcept {
  std::array<epoll_event, max_arrivals> events;  // Only what was written is read.
  const int count = std::max(::epoll_wait(set, events.data(), max_arrivals, 0), 0);
  for (int i = 0; i < count; ++i)
    room[i] = {events[i].data.ptr, (events[i].events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR)) != 0};
  return room.first(count);
}

#else

int open() noexcept { return -1; }
bool add(int, int, void*) noexcept { return false; }
void remove(int, int) noexcept {}
std::span<Arrival> take(int, std::span<Arrival, max_arrivals>) noexcept { return {}; }

#endif

std::size_t read(int socket, std::span<char> room, boost::system::error_code& error) noexcept {
  const ssize_t size = ::recv(socket, room.data(), room.size(), 0);
  if (size > 0) return size;
  error = size == 0 ? make_error_code(boost::asio::error::eof)
                    : boost::system::error_code(errno, boost::system::system_category());
  return 0;
}

}  // namespace cochat::transport::ready_set
