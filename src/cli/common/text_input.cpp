#include "cli/common/text_input.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "platform/path.hpp"

namespace cochat::cli {
namespace {

constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";

}  // namespace

bool is_blank(std::string_view text) {
  return text.find_first_not_of(" \t\r\n") == std::string_view::npos;
}

TextDecoder::TextDecoder(Input& file, std::string encoding)
    : file_(&file), encoding_(std::move(encoding)), bytes_(file.read_block()) {
  if (bytes_.starts_with("\xFF\xFE") || bytes_.starts_with("\xFE\xFF")) encoding_ = "UTF-16";
  if (bytes_.starts_with(std::string_view("\xFF\xFE\0\0", 4))) encoding_ = "UTF-32";
  if (bytes_.starts_with(utf8_mark)) {
    encoding_ = "UTF-8";
    bytes_.erase(0, utf8_mark.size());
  }
  // UTF-16 without its mark would pass for UTF-8 with zeros in it.
  if (encoding_.empty() && bytes_.find('\0') != std::string::npos) {
    throw UsageError(
        file.name() +
        " has zero bytes; if it is text, name its encoding, as in --encoding UTF-16LE");
  }
  decode_ = platform::decoder_for(encoding_.empty() ? "UTF-8" : encoding_);
  if (!decode_)
    throw UsageError("--encoding: " + encoding_ + " is not known; " + platform::encodings_hint);
}

std::string TextDecoder::next() {
  using platform::Decoded;
  std::string text;
  while (text.empty() && !bytes_.empty()) {
    const std::string more = file_->read_block();
    std::string_view rest = bytes_;
    const Decoded end = decode_(rest, text);
    line_ += static_cast<std::size_t>(std::ranges::count(text, '\n'));
    if (end == Decoded::bad || (end == Decoded::cut && more.empty())) refuse();
    bytes_.erase(0, bytes_.size() - rest.size()).append(more);
  }
  return text;
}

void TextDecoder::refuse() const {
  throw UsageError(fmt::format(
      "{}: line {} is not {}", file_->name(), line_,
      encoding_.empty() ? "UTF-8; name its encoding, as in --encoding windows-1252" : encoding_));
}

std::string read_text(const std::string& path, const std::string& encoding) {
  Input file(path);
  TextDecoder decoder(file, encoding);
  std::string text;
  for (std::string block; !(block = decoder.next()).empty();) text += block;
  return text;
}

TextFile::TextFile(const std::string& path, std::string encoding, bool is_copied)
    : file_(path), encoding_(std::move(encoding)) {
  if (is_copied || path == "-" || !is_regular_file(path_of(path))) file_.copy();
  rewind();
}

void TextFile::rewind() {
  file_.rewind();
  decoder_.emplace(file_, encoding_);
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
