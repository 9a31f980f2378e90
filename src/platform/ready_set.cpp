#include "platform/ready_set.hpp"

#include <boost/asio/error.hpp>

#ifdef __linux__

#include <sys/epoll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <boost/asio/posix/basic_stream_descriptor.hpp>
#include <cerrno>
#include <utility>

namespace cochat::platform {
namespace {

/// Runs a function at once, on the thread of its context that completes an operation. A reader's
/// executor would not do for all, since it may be a strand, or count as work.
struct InContext {
  using Blocking = boost::asio::execution::blocking_t;

  boost::asio::execution_context& query(boost::asio::execution::context_t) const noexcept {
    return *context;
  }
  static constexpr auto query(Blocking) noexcept { return Blocking::possibly; }
  /// Has no body: Boost 1.82 and later ask for its type, but leave the posting to the reactor.
  InContext require(Blocking::never_t) const;
  template <class Function>
  void execute(Function function) const {
    function();
  }
  bool operator==(const InContext&) const noexcept = default;

  boost::asio::execution_context* context;
};

boost::system::error_code last_socket_error() { return {errno, boost::system::system_category()}; }

struct EpollSet final : ReadySet {
  explicit EpollSet(boost::asio::execution_context& context) : set(InContext{&context}) {}

  boost::system::error_code add(SocketHandle socket, void* owner) noexcept override {
    epoll_event event{EPOLLIN | EPOLLRDHUP | EPOLLET, {.ptr = owner}};
    if (::epoll_ctl(set.native_handle(), EPOLL_CTL_ADD, static_cast<int>(socket), &event) != 0)
      return last_socket_error();
    return {};
  }

  void remove(SocketHandle socket) noexcept override {
    ::epoll_ctl(set.native_handle(), EPOLL_CTL_DEL, static_cast<int>(socket), nullptr);
  }

  void async_wait(std::function<void()> then) override {
    set.async_wait(set.wait_read, [then = std::move(then)](boost::system::error_code) { then(); });
  }

  void cancel() noexcept override {
    boost::system::error_code ignored;
    (void)set.cancel(ignored);
  }

  std::span<Arrival> take(std::span<Arrival, max_arrivals> room) noexcept override {
    std::array<epoll_event, max_arrivals> events;  // Only what was written is read.
    const int count =
        std::max(::epoll_wait(set.native_handle(), events.data(), max_arrivals, 0), 0);
    for (int i = 0; i < count; ++i)
      room[i] = {events[i].data.ptr, (events[i].events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR)) != 0};
    return room.first(count);
  }

  boost::asio::posix::basic_stream_descriptor<InContext> set;
};

}  // namespace

const bool ReadySet::exists = true;

std::unique_ptr<ReadySet> ReadySet::open(boost::asio::execution_context& context) {
  auto made = std::make_unique<EpollSet>(context);
  const int set = ::epoll_create1(EPOLL_CLOEXEC);
  if (set < 0) return nullptr;
  boost::system::error_code error;
  if (!made->set.assign(set, error)) return made;
  ::close(set);
  return nullptr;
}

std::size_t ReadySet::read(SocketHandle socket, std::span<char> room,
                           boost::system::error_code& error) noexcept {
  const ssize_t size = ::recv(static_cast<int>(socket), room.data(), room.size(), 0);
  if (size > 0) return size;
  error = size == 0 ? make_error_code(boost::asio::error::eof) : last_socket_error();
  return 0;
}

}  // namespace cochat::platform

#else

namespace cochat::platform {

const bool ReadySet::exists = false;

std::unique_ptr<ReadySet> ReadySet::open(boost::asio::execution_context&) { return nullptr; }

std::size_t ReadySet::read(SocketHandle, std::span<char>,
                           boost::system::error_code& error) noexcept {
  error = boost::asio::error::operation_not_supported;
  return 0;
}

}  // namespace cochat::platform

#endif
