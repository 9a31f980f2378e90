#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "cli/common/input.hpp"
#include "platform/decoder.hpp"

namespace cochat::cli {

bool is_blank(std::string_view text);

/// Gives a file's text as UTF-8, a block at a time. The file is in the encoding of its byte-order
/// mark, or else in `encoding`, or else in UTF-8. Other bytes are a `UsageError`.
class TextDecoder {
 public:
  TextDecoder(Input& file, std::string encoding);

  /// Whole characters, and none at the end.
  std::string next();

 private:
  [[noreturn]] void refuse() const;

  Input* file_;
  std::string encoding_;
  std::string bytes_;  // Read, and not yet converted.
  platform::Decoder decode_;
  std::size_t line_ = 1;
};

/// The text of a file, or of standard input for "-". Throws a `UsageError`.
std::string read_text(const std::string& path, const std::string& encoding);

/// A file's text that can be read again and again, with LF for every line end.
class TextFile {
 public:
  /// It reads a temporary copy if the file is a pipe, or with `is_copied`.
  TextFile(const std::string& path, std::string encoding, bool is_copied);

  const std::string& name() const { return file_.name(); }
  void rewind();
  /// Some of the text that comes next, and none at the end.
  std::string_view peek();
  /// Passes that many bytes of `peek()`.
  void skip(std::size_t size);
  /// Passes any of these bytes. Returns the one after them, if there is one.
  std::optional<char> skip_any(std::string_view bytes);
  /// The rest of the line, without its end.
  std::optional<std::string> read_line();
  /// Of what comes next, from 1.
  std::size_t line() const { return line_; }
  std::size_t column() const { return column_; }

 private:
  Input file_;
  std::string encoding_;
  std::optional<TextDecoder> decoder_;
  std::string block_;
  std::size_t used_ = 0;
  char last_ = '\n';  // The last byte that the decoder gave.
  std::size_t line_ = 1;
  std::size_t column_ = 1;
};

}  // namespace cochat::cli
