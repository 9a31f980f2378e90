#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/open_file.hpp"
#include "base/text.hpp"

namespace cochat::batching {

/// A line that is not blank.
struct FileLine {
  std::string_view text;
  std::size_t number = 0;    ///< From 1, with blank lines counted.
  std::uint64_t offset = 0;  ///< Of its first byte.
  bool is_ended = false;     ///< Whether a line end follows it.
};

/// Reads lines of UTF-8 that end in LF, CRLF or CR, holding one at a time.
class LineReader {
 public:
  explicit LineReader(const OpenFile& file) : file_(file) {
    file_.read(0, OpenFile::block_size, buffer_);
    if (buffer_.starts_with(byte_order_mark)) start_ = byte_order_mark.size();
  }

  /// The line is valid until the next call.
  std::optional<FileLine> next() {
    while (peek(0)) {
      std::size_t size = 0;
      std::optional<char> end;
      while ((end = peek(size)) && end != '\n' && end != '\r') ++size;
      const bool is_crlf = end == '\r' && peek(size + 1) == '\n';
      const FileLine line{std::string_view(buffer_).substr(start_, size), ++number_,
                          buffer_offset_ + start_, end.has_value()};
      start_ += size + (end ? 1 : 0) + (is_crlf ? 1 : 0);
      if (!trimmed(line.text).empty()) return line;
    }
    return std::nullopt;
  }

 private:
  /// The byte that is `ahead` bytes into the current line, unless the file ends before.
  std::optional<char> peek(std::size_t ahead) {
    while (start_ + ahead >= buffer_.size()) {
      buffer_.erase(0, start_);
      buffer_offset_ += std::exchange(start_, 0);
      const std::uint64_t end = buffer_offset_ + buffer_.size();
      if (file_.read(end, OpenFile::block_size, buffer_) == 0) return std::nullopt;
    }
    return buffer_[start_ + ahead];
  }

  const OpenFile& file_;
  std::string buffer_;
  std::uint64_t buffer_offset_ = 0;
  std::size_t start_ = 0;
  std::size_t number_ = 0;
};

}  // namespace cochat::batching
