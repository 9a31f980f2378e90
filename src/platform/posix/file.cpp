#include "platform/file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "platform/path.hpp"

namespace cochat::platform {
namespace {

int descriptor_of(FileHandle file) { return static_cast<int>(file); }

FileStatus portable_status(const struct stat& status) {
#ifdef __APPLE__
  const timespec time = status.st_mtimespec;
#else
  const timespec time = status.st_mtim;
#endif
  return {S_ISREG(status.st_mode),
          static_cast<std::uint64_t>(status.st_size),
          {time.tv_sec, time.tv_nsec},
          static_cast<std::uint64_t>(status.st_dev),
          {status.st_ino, 0}};
}

/// Makes a read or a write again if a signal has interrupted it.
template <class Transfer>
std::optional<std::size_t> transferred(Transfer transfer) {
  ssize_t size = transfer();
  while (size < 0 && errno == EINTR) size = transfer();
  return size < 0 ? std::nullopt : std::optional<std::size_t>(size);
}

}  // namespace

const bool replaces_open_files = true;

std::filesystem::path path_of(std::string_view text) { return text; }

std::string path_text(const std::filesystem::path& path) { return path.native(); }

std::filesystem::path full_path(const std::filesystem::path& path) { return absolute(path); }

std::filesystem::path normal_path(const std::filesystem::path& path) {
  return absolute(path).lexically_normal();
}

std::error_code error_numbered(int code) noexcept { return {code, std::generic_category()}; }

std::error_code last_error() noexcept { return error_numbered(errno); }

FileHandle open_file(const std::filesystem::path& path, Opening opening, bool is_private) {
  int flags = opening == Opening::read ? O_RDONLY : O_RDWR | O_APPEND | O_CREAT;
  if (opening == Opening::create || opening == Opening::scratch) flags |= O_EXCL;
  const int file = ::open(path.c_str(), flags | O_CLOEXEC | O_NOCTTY, is_private ? 0600 : 0666);
  if (file >= 0 && opening == Opening::scratch) ::unlink(path.c_str());
  return file;
}

FileHandle duplicate(FileHandle file) noexcept {
  return ::fcntl(descriptor_of(file), F_DUPFD_CLOEXEC, 0);
}

void close_file(FileHandle file) noexcept { ::close(descriptor_of(file)); }

FileHandle handle_of(std::FILE* stream) noexcept { return ::fileno(stream); }

std::optional<FileStatus> status_of(FileHandle file) noexcept {
  struct stat status{};
  if (::fstat(descriptor_of(file), &status) != 0) return std::nullopt;
  return portable_status(status);
}

std::optional<FileStatus> status_at(const std::filesystem::path& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return std::nullopt;
  return portable_status(status);
}

std::filesystem::path final_path(const std::filesystem::path& path) {
  std::error_code unknown;
  const std::filesystem::path found = weakly_canonical(path, unknown);
  return unknown ? path : found;
}

bool is_writable(const std::filesystem::path& path) { return ::access(path.c_str(), W_OK) == 0; }

std::optional<std::size_t> read_file(FileHandle file, std::span<char> room,
                                     std::optional<std::uint64_t> offset) noexcept {
  const int descriptor = descriptor_of(file);
  return transferred([&] {
    return offset ? ::pread(descriptor, room.data(), room.size(), static_cast<off_t>(*offset))
                  : ::read(descriptor, room.data(), room.size());
  });
}

bool append_to(FileHandle file, std::string_view bytes) noexcept {
  while (!bytes.empty()) {
    const std::optional<std::size_t> size =
        transferred([&] { return ::write(descriptor_of(file), bytes.data(), bytes.size()); });
    if (!size) return false;
    bytes.remove_prefix(*size);
  }
  return true;
}

bool cut_file(FileHandle file, std::uint64_t size) noexcept {
  return ::ftruncate(descriptor_of(file), static_cast<off_t>(size)) == 0;
}

bool sync_file(FileHandle file) noexcept { return ::fsync(descriptor_of(file)) == 0; }

bool try_lock(FileHandle file) noexcept {
  return ::flock(descriptor_of(file), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

void copy_permissions(FileHandle from, FileHandle to) {
  struct stat status{};
  if (::fstat(descriptor_of(from), &status) == 0)
    ::fchmod(descriptor_of(to), status.st_mode & 07777);
}

void remove_file(const std::filesystem::path& path) noexcept { ::unlink(path.c_str()); }

bool replace_file(const std::filesystem::path& from, const std::filesystem::path& to) noexcept {
  return std::rename(from.c_str(), to.c_str()) == 0;
}

}  // namespace cochat::platform
