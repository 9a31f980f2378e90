#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace cochat::inline base {

/// An open file. A failed read or write throws a `std::system_error` that names it.
class OpenFile {
 public:
  static constexpr std::size_t block_size = 65536;

  /// Throws an `Error` of kind `invalid_request` if `open(2)` fails. A new file gets `mode`.
  OpenFile(std::string path, int flags, unsigned mode = 0666);
  /// Takes over `descriptor`. A negative one is a failure to write, whose cause is in `errno`.
  OpenFile(int descriptor, std::string path);
  OpenFile(OpenFile&& other) noexcept
      : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}
  OpenFile& operator=(OpenFile&& other) noexcept;
  ~OpenFile();

  const std::string& path() const { return path_; }
  int descriptor() const { return descriptor_; }
  bool is_regular() const;
  std::uint64_t size() const;
  /// Whether `path` leads to this file, which it does not after a rename or a removal.
  bool is_at(const std::string& path) const;
  /// Changes when anyone writes to the file.
  std::array<std::int64_t, 3> version() const;
  /// Appends a line end, unless the file is empty or has one at its end.
  void end_line() const;
  /// Appends up to `count` bytes from `offset` to `out`, and returns how many there were.
  std::size_t read(std::uint64_t offset, std::size_t count, std::string& out) const;
  void write(std::string_view bytes) const;
  /// Waits until what was written is on the disk.
  void sync() const;
  /// False if another process has the lock. A file system without locks is no reason to refuse.
  bool try_lock() const;
  /// Throws the error in `errno` unless `succeeded`. `action` is a verb, such as "write".
  void check(bool succeeded, std::string_view action) const;

 private:
  std::string path_;
  int descriptor_;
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

 private:
  std::string target_;
  std::string name_;
  OpenFile file_;
};

}  // namespace cochat::inline base
