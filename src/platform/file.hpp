#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

/// What differs between operating systems and compilers. `posix` and `windows` each have a source
/// for a header here. After a failure of a function for files, `last_error()` has the cause.
namespace cochat::platform {

/// Never handed on to a child process.
using FileHandle = std::intptr_t;
inline constexpr FileHandle no_file = -1;

enum class Opening {
  read,     ///< The name "/dev/stdin" is standard input on every system.
  append,   ///< For reading too. A file that is missing is made.
  create,   ///< The same, but it fails if there is such a file.
  scratch,  ///< The same, and the file is gone once it is closed.
};

struct FileStatus {
  bool is_regular = false;
  std::uint64_t size = 0;
  std::array<std::int64_t, 2> written_at{};
  std::uint64_t volume = 0;  ///< Wine gives 0 for a file that was renamed while it was open.
  std::array<std::uint64_t, 2> number{};

  bool is_same_file(const FileStatus& other) const {
    return number == other.number && (volume == other.volume || volume == 0 || other.volume == 0);
  }
};

/// Whether `replace_file()` can take the place of a file that is open.
extern const bool replaces_open_files;

std::error_code last_error() noexcept;
/// The system's error of that number, as a `std::errc` where one fits.
std::error_code error_numbered(int code) noexcept;

/// With `is_private`, only its owner can read a new file.
FileHandle open_file(const std::filesystem::path& path, Opening opening, bool is_private);
/// A private one in the system's folder for temporary files.
FileHandle open_scratch();
/// A dot and digits, for a name that no other file has.
std::string random_suffix();
FileHandle duplicate(FileHandle file) noexcept;
void close_file(FileHandle file) noexcept;
FileHandle handle_of(std::FILE* stream) noexcept;

/// Closes its file.
class OwnFile {
 public:
  explicit OwnFile(FileHandle file = no_file) noexcept : file_(file) {}
  OwnFile(OwnFile&& other) noexcept : file_(std::exchange(other.file_, no_file)) {}
  OwnFile& operator=(OwnFile other) noexcept {
    std::swap(file_, other.file_);
    return *this;
  }
  ~OwnFile() {
    if (file_ != no_file) close_file(file_);
  }

  FileHandle get() const noexcept { return file_; }
  /// Leaves the file open, for another owner.
  void release() noexcept { file_ = no_file; }

 private:
  FileHandle file_;
};

std::optional<FileStatus> status_of(FileHandle file) noexcept;
std::optional<FileStatus> status_at(const std::filesystem::path& path);
/// Where `path` leads, through any links. There need be no such file.
std::filesystem::path final_path(const std::filesystem::path& path);
/// Whether this user could write that file, or make one in that folder.
bool is_writable(const std::filesystem::path& path);

/// How many bytes were read, which is 0 at the end. A pipe takes no offset.
std::optional<std::size_t> read_file(FileHandle file, std::span<char> room,
                                     std::optional<std::uint64_t> offset) noexcept;
bool append_to(FileHandle file, std::string_view bytes) noexcept;
bool cut_file(FileHandle file, std::uint64_t size) noexcept;
bool sync_file(FileHandle file) noexcept;
/// False only if another process has the lock, which keeps nobody from reading or writing.
bool try_lock(FileHandle file) noexcept;
void copy_permissions(FileHandle from, FileHandle to);
/// MinGW's `std::filesystem::remove()` finds no file under the long form of a name.
void remove_file(const std::filesystem::path& path) noexcept;
/// Renames `from`, which may be open.
bool replace_file(const std::filesystem::path& from, const std::filesystem::path& to) noexcept;

}  // namespace cochat::platform
