#include "cli/common/text_input.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <filesystem>
#include <system_error>

namespace cochat::cli {
namespace {

constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";

std::string input_name(const std::string& path) { return path == "-" ? "standard input" : path; }

File temporary_copy(std::FILE* file, const std::string& name) {
  const auto check = [&](bool succeeded) {
    if (succeeded) return;
    const int code = errno;
    throw std::system_error(code, std::generic_category(),
                            "cannot make a temporary copy of " + name);
  };
  std::string path = std::filesystem::temp_directory_path() / "cochat-XXXXXX";
  const int descriptor = mkstemp(path.data());
  check(descriptor >= 0 && unlink(path.c_str()) == 0);
  File copy(fdopen(descriptor, "w+b"), std::fclose);
  for (std::string block; !(block = read_block(file, name)).empty();) {
    check(std::fwrite(block.data(), block.size(), 1, copy.get()) == 1);
  }
  check(std::fflush(copy.get()) == 0);
  return copy;
}

}  // namespace

bool is_blank(std::string_view text) {
  return text.find_first_not_of(" \t\r\n") == std::string_view::npos;
}

TextDecoder::TextDecoder(std::FILE* file, std::string name, std::string encoding)
    : file_(file),
      name_(std::move(name)),
      encoding_(std::move(encoding)),
      bytes_(read_block(file_, name_)) {
  if (bytes_.starts_with("\xFF\xFE") || bytes_.starts_with("\xFE\xFF")) encoding_ = "UTF-16";
  if (bytes_.starts_with(std::string_view("\xFF\xFE\0\0", 4))) encoding_ = "UTF-32";
  if (bytes_.starts_with(utf8_mark)) {
    encoding_ = "UTF-8";
    bytes_.erase(0, utf8_mark.size());
  }
  // UTF-16 without its mark would pass for UTF-8 with zeros in it.
  if (encoding_.empty() && bytes_.find('\0') != std::string::npos) {
    throw UsageError(
        name_ + " has zero bytes; if it is text, name its encoding, as in --encoding UTF-16LE");
  }
  iconv_t converter = iconv_open("UTF-8", encoding_.empty() ? "UTF-8" : encoding_.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    throw UsageError("--encoding: " + encoding_ + " is not known; iconv --list has the names");
  }
  converter_.reset(converter);
}

std::string TextDecoder::next() {
  std::string text;
  while (text.empty() && !bytes_.empty()) {
    const std::string more = read_block(file_, name_);
    text.resize(4 * bytes_.size() + 16);
    char* in = bytes_.data();
    char* out = text.data();
    std::size_t left = bytes_.size();
    std::size_t room = text.size();
    iconv(converter_.get(), &in, &left, &out, &room);
    const bool is_bad = left > 0 && (errno == EILSEQ || (errno == EINVAL && more.empty()));
    text.resize(text.size() - room);
    line_ += static_cast<std::size_t>(std::ranges::count(text, '\n'));
    if (is_bad) refuse();
    bytes_.erase(0, bytes_.size() - left).append(more);
  }
  return text;
}

void TextDecoder::refuse() const {
  throw UsageError(fmt::format(
      "{}: line {} is not {}", name_, line_,
      encoding_.empty() ? "UTF-8; name its encoding, as in --encoding windows-1252" : encoding_));
}

std::string read_text(const std::string& path, const std::string& encoding) {
  const File file = open_input(path);
  TextDecoder decoder(file.get(), input_name(path), encoding);
  std::string text;
  for (std::string block; !(block = decoder.next()).empty();) text += block;
  return text;
}

TextFile::TextFile(const std::string& path, std::string encoding, bool is_copied)
    : name_(input_name(path)), encoding_(std::move(encoding)), file_(open_input(path)) {
  if (is_copied || path == "-" || !std::filesystem::is_regular_file(path)) {
    file_ = temporary_copy(file_.get(), name_);
  }
  rewind();
}

void TextFile::rewind() {
  if (std::fseek(file_.get(), 0, SEEK_SET) != 0)
    throw UsageError("cannot read " + name_ + " again");
  decoder_.emplace(file_.get(), name_, encoding_);
  block_.clear();
  used_ = 0;
  last_ = '\n';
  line_ = column_ = 1;
}

std::string_view TextFile::peek() {
  while (used_ == block_.size()) {
    const std::string text = decoder_->next();
    if (text.empty()) break;
    block_.clear();
    used_ = 0;
    for (std::size_t i = 0; i < text.size(); last_ = text[i++]) {
      if (last_ == '\n' && text.compare(i, utf8_mark.size(), utf8_mark) == 0) {
        i += utf8_mark.size() - 1;  // Files that were joined have a mark each.
      } else if (text[i] != '\n' || last_ != '\r') {
        block_ += text[i] == '\r' ? '\n' : text[i];
      }
    }
  }
  return std::string_view(block_).substr(used_);
}

void TextFile::skip(std::size_t size) {
  for (const char byte : std::string_view(block_).substr(used_, size)) {
    if ((byte & 0xC0) != 0x80) ++column_;
    if (byte != '\n') continue;
    ++line_;
    column_ = 1;
  }
  used_ += size;
}

std::optional<char> TextFile::skip_any(std::string_view bytes) {
  for (std::string_view text; !(text = peek()).empty(); skip(1)) {
    if (bytes.find(text[0]) == std::string_view::npos) return text[0];
  }
  return std::nullopt;
}

std::optional<std::string> TextFile::read_line() {
  if (peek().empty()) return std::nullopt;
  std::string line;
  for (std::string_view text; !(text = peek()).empty(); skip(text.size())) {
    const std::size_t end = text.find('\n');
    line += text.substr(0, end);
    if (end == std::string_view::npos) continue;
    skip(end + 1);
    break;
  }
  return line;
}

}  // namespace cochat::cli
