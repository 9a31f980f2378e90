#include "cli/common/process.hpp"

#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/co_spawn.hpp>
#include <cerrno>
#include <cochat/error.hpp>
#include <csignal>
#include <exception>
#include <system_error>

namespace cochat::cli {
namespace {

std::atomic<int> caught_signal = 0;
std::atomic<int> interrupt_event = -1;

void note_interrupt(int number) {
  const int interrupted_errno = errno;
  caught_signal = number;
  std::signal(SIGINT, SIG_DFL);
  std::signal(SIGTERM, SIG_DFL);
  eventfd_write(interrupt_event, 1);
  errno = interrupted_errno;
}

}  // namespace

std::size_t prepare_for_many_calls() {
  std::signal(SIGPIPE, SIG_IGN);
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return RLIM_INFINITY;
  const rlimit raised{limit.rlim_max, limit.rlim_max};
  return setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}

int interrupt_signal() noexcept { return caught_signal; }

boost::asio::posix::stream_descriptor on_interrupt(boost::asio::io_context& io,
                                                   std::function<void()> then) {
  if (interrupt_event < 0) interrupt_event = eventfd(0, EFD_CLOEXEC);
  const int copy = dup(interrupt_event);  // The handler's own stays open.
  if (copy < 0) throw std::system_error(errno, std::generic_category(), "cannot wait for Ctrl-C");
  boost::asio::posix::stream_descriptor event(io, copy);
  event.async_wait(event.wait_read, [then = std::move(then)](boost::system::error_code error) {
    if (!error) then();
  });
  std::signal(SIGINT, note_interrupt);
  std::signal(SIGTERM, note_interrupt);
  return event;
}

bool run_interruptibly(boost::asio::io_context& io, boost::asio::awaitable<void> work) {
  namespace asio = boost::asio;
  asio::cancellation_signal cancel;
  std::exception_ptr failure;
  asio::co_spawn(io, std::move(work),
                 asio::bind_cancellation_slot(cancel.slot(), [&](std::exception_ptr thrown) {
                   failure = std::move(thrown);
                   io.stop();  // A command need not wait for a connection to be drained.
                 }));
  const auto watch = on_interrupt(io, [&] { cancel.emit(asio::cancellation_type::terminal); });
  io.run();
  const bool was_interrupted = interrupt_signal() != 0;
  if (failure && !(was_interrupted && Error::from(failure).kind() == ErrorKind::cancelled)) {
    std::rethrow_exception(failure);
  }
  return was_interrupted;
}

}  // namespace cochat::cli
