#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "platform/file.hpp"

namespace cochat::inline base {

using platform::Opening;

/// An open file. A failed read or write throws a `std::system_error` that names it.
class OpenFile {
 public:
  static constexpr std::size_t block_size = 65536;

  /// Throws an `Error` of kind `invalid_request` if it cannot be opened. With `is_private`, only
  /// its owner can read a new file.
  OpenFile(std::string path, Opening opening, bool is_private = false);
  /// Takes over `handle`. `no_file` is a failure to write, whose cause is the last error.
  OpenFile(platform::FileHandle handle, std::string path);

  const std::string& path() const { return path_; }
  platform::FileHandle handle() const { return file_.get(); }
  void close() noexcept { file_ = platform::OwnFile(); }
  bool is_regular() const { return status().is_regular; }
  std::uint64_t size() const { return status().size; }
  /// Whether `path` leads to this file, which it does not after a rename or a removal.
  bool is_at(const std::string& path) const;
  /// Changes when anyone writes to the file.
  std::array<std::int64_t, 3> version() const;
  /// Appends a line end, unless the file is empty or has one at its end.
  void end_line() const;
  /// Appends up to `count` bytes to `out`, and returns how many there were. A pipe has no `offset`.
  std::size_t read(std::optional<std::uint64_t> offset, std::size_t count, std::string& out) const;
  void write(std::string_view bytes) const;
  /// Waits until what was written is on the disk.
  void sync() const;
  /// False if another process has the lock. A file system without locks is no reason to refuse.
  bool try_lock() const { return platform::try_lock(handle()); }
  /// Throws the last error unless `succeeded`. `action` is a verb, such as "write".
  void check(bool succeeded, std::string_view action) const;

 private:
  platform::FileStatus status() const;

  std::string path_;
  platform::OwnFile file_;
};

/// A new file beside the one that `path` leads to, which only its owner can read. It is removed
/// unless it takes that one's place, so a crash leaves the old file or the new.
class ReplacementFile {
 public:
  /// Its name ends in `suffix`, and a file of that name is removed. Without one, it is random.
  explicit ReplacementFile(const std::string& path, const std::string& suffix = "");
  ~ReplacementFile();

  const OpenFile& file() const { return file_; }
  /// Renames the file, which should have been synced, and gives it up.
  OpenFile commit();
  /// The same while `old` is the file that it replaces, open and locked. Where the system needs
  /// that closed, it is open again after a failure.
  OpenFile commit_over(OpenFile& old);

 private:
  std::filesystem::path target_;
  std::filesystem::path name_;
  OpenFile file_;
};

}  // namespace cochat::inline base
