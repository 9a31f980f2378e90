#pragma once

// Asio needs Winsock's header before the rest.
#include <winsock2.h>
// The others need this one.
#include <windows.h>

#include <algorithm>
#include <boost/nowide/convert.hpp>
#include <cstddef>
#include <memory>
#include <optional>

#include "platform/file.hpp"

namespace cochat::platform {

using boost::nowide::narrow;
using boost::nowide::widen;

/// No path needs more room.
inline constexpr DWORD longest_text = 32768;

struct HandleCloser {
  void operator()(HANDLE handle) const noexcept { CloseHandle(handle); }
};
using OwnHandle = std::unique_ptr<void, HandleCloser>;

// NOLINTNEXTLINE(performance-no-int-to-ptr): a handle is a number.
inline HANDLE native(FileHandle file) noexcept { return reinterpret_cast<HANDLE>(file); }

/// As much of `size` as one call takes.
inline DWORD call_size(std::size_t size) noexcept {
  return static_cast<DWORD>(std::min<std::size_t>(size, 1U << 30));
}

/// How many bytes wait in a pipe that is still open, or that has some.
inline std::optional<DWORD> waiting_in(HANDLE pipe) noexcept {
  DWORD count = 0;
  if (GetFileType(pipe) != FILE_TYPE_PIPE ||
      PeekNamedPipe(pipe, nullptr, 0, nullptr, &count, nullptr) == 0)
    return std::nullopt;
  return count;
}

}  // namespace cochat::platform
