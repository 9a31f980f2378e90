#include "platform/program.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <cerrno>
#include <clocale>
#include <csignal>
#include <cwctype>
#include <system_error>
#include <utility>

#ifdef __GLIBC__
#include <malloc.h>
#endif
#ifdef __APPLE__
#include <xlocale.h>
#endif

namespace cochat::platform {
namespace {

std::atomic<int> caught_signal = 0;
std::array<int, 2> interrupt_pipe{-1, -1};  // It has a byte once there was a signal.

void note_interrupt(int number) {
  const int interrupted_errno = errno;
  caught_signal = number;
  std::signal(SIGINT, SIG_DFL);
  std::signal(SIGTERM, SIG_DFL);
  [[maybe_unused]] const ssize_t size = write(interrupt_pipe[1], "!", 1);
  errno = interrupted_errno;
}

locale_t utf8_locale() {
  const locale_t neutral = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  return neutral != nullptr ? neutral : newlocale(LC_CTYPE_MASK, "en_US.UTF-8", nullptr);
}

}  // namespace

const std::optional<int> reload_signal = SIGHUP;

std::size_t raise_file_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return RLIM_INFINITY;
#ifdef __APPLE__
  const rlimit raised{std::min<rlim_t>(limit.rlim_max, OPEN_MAX), limit.rlim_max};
#else
  const rlimit raised{limit.rlim_max, limit.rlim_max};
#endif
  return setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}

void survive_broken_pipes() { std::signal(SIGPIPE, SIG_IGN); }

void tune_allocator() {
#ifdef __GLIBC__
  // By default glibc raises these whenever a large block is freed, and then each thread keeps as
  // much as it ever needed.
  mallopt(M_MMAP_THRESHOLD, 1 << 20);
  mallopt(M_TRIM_THRESHOLD, 4 << 20);
  mallopt(M_ARENA_MAX, 1);
#endif
}

int interrupt_signal() noexcept { return caught_signal; }

std::shared_ptr<void> on_interrupt(boost::asio::io_context& io, std::function<void()> then) {
  const bool has_pipe = interrupt_pipe[0] >= 0 || pipe(interrupt_pipe.data()) == 0;
  const int copy = has_pipe ? fcntl(interrupt_pipe[0], F_DUPFD_CLOEXEC, 0) : -1;
  if (copy < 0) throw std::system_error(errno, std::generic_category(), "cannot wait for Ctrl-C");
  const auto event = std::make_shared<boost::asio::posix::stream_descriptor>(io, copy);
  event->async_wait(event->wait_read, [then = std::move(then)](boost::system::error_code error) {
    if (!error) then();
  });
  std::signal(SIGINT, note_interrupt);
  std::signal(SIGTERM, note_interrupt);
  return event;
}

std::wstring to_lower_case(std::wstring letters) {
  static const locale_t utf8 = utf8_locale();
  const locale_t usual = uselocale(utf8);
  for (wchar_t& letter : letters)
    letter = static_cast<wchar_t>(std::towlower(static_cast<std::wint_t>(letter)));
  uselocale(usual);
  return letters;
}

}  // namespace cochat::platform
