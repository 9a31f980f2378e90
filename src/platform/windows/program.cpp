#include "platform/program.hpp"

#include <atomic>
#include <boost/asio/windows/object_handle.hpp>
#include <csignal>
#include <utility>

#include "platform/windows/api.hpp"

namespace cochat::platform {
namespace {

std::atomic<int> caught_signal = 0;

HANDLE interrupt_event() {
  static HANDLE event = CreateEventW(nullptr, TRUE, FALSE, nullptr);
  return event;
}

/// Windows calls it on a new thread, and ends the process if it returns false.
BOOL WINAPI note_interrupt(DWORD kind) {
  if (kind == CTRL_LOGOFF_EVENT) return TRUE;  // Only a service hears that, of any user.
  if (caught_signal.exchange(kind == CTRL_C_EVENT ? SIGINT : SIGTERM) != 0) return FALSE;
  SetEvent(interrupt_event());
  // After any other kind, the process has only until this returns, or some seconds at most.
  if (kind != CTRL_C_EVENT && kind != CTRL_BREAK_EVENT) Sleep(INFINITE);
  return TRUE;
}

}  // namespace

const std::optional<int> reload_signal;

std::size_t raise_file_limit() { return std::size_t{1} << 24; }

void survive_broken_pipes() {}

void tune_allocator() {}

int interrupt_signal() noexcept { return caught_signal; }

std::shared_ptr<void> on_interrupt(boost::asio::io_context& io, std::function<void()> then) {
  const FileHandle copy = duplicate(reinterpret_cast<FileHandle>(interrupt_event()));
  if (copy == no_file) throw std::system_error(last_error(), "cannot wait for Ctrl-C");
  const auto event = std::make_shared<boost::asio::windows::object_handle>(io, native(copy));
  event->async_wait([then = std::move(then)](boost::system::error_code error) {
    if (!error) then();
  });
  SetConsoleCtrlHandler(note_interrupt, FALSE);  // Or it would be there twice.
  SetConsoleCtrlHandler(note_interrupt, TRUE);
  return event;
}

std::wstring to_lower_case(std::wstring letters) {
  CharLowerBuffW(letters.data(), call_size(letters.size()));
  return letters;
}

}  // namespace cochat::platform
