#include "batch/output_rewrite.hpp"

#include <algorithm>
#include <system_error>

#include "batch/line_reader.hpp"
#include "platform/path.hpp"

namespace cochat::batching {
namespace {

std::system_error output_is_busy(const std::string& why) {
  return {std::make_error_code(std::errc::device_or_resource_busy), why};
}

/// A failure to open is one to write here, and not a mistake in the arguments.
OpenFile open_to_append(const std::string& path) {
  return {platform::open_file(path_of(path), Opening::append, false), path};
}

std::optional<ResultLine> result_in(std::string_view text) {
  try {
    return parse_result_line(text);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

OpenFile OutputRewrite::replace() {
  try {
    for (int tries = 0; tries < 3; ++tries) {
      if (std::optional<OpenFile> sorted = try_to_replace()) return std::move(*sorted);
    }
    throw output_is_busy(output_.path() + " keeps changing");
  } catch (const std::system_error& error) {
    if (output_.is_at(path_)) throw;
    LineReader lines(output_);
    while (const std::optional<FileLine> line = lines.next()) set_aside(line->text);
    throw std::system_error(
        error.code(), output_.path() + " was replaced, so the results are in " + aside_path(path_));
  }
}

/// Nothing if someone wrote to the file meanwhile.
std::optional<OpenFile> OutputRewrite::try_to_replace() {
  other_.reset();
  if (!output_.is_at(path_)) {
    other_ = open_to_append(path_);
    if (!other_->is_regular() || !other_->try_lock()) throw output_is_busy(path_);
  }
  ReplacementFile replacement(path_, ".cochat-tmp");
  const OpenFile& sorted = replacement.file();
  OpenFile& named = other_ ? *other_ : output_;
  const auto version = named.version();
  sorted.try_lock();
  platform::copy_permissions((named.size() > 0 ? named : output_).handle(), sorted.handle());
  std::ranges::fill(lines_, LineSpan());
  foreign_lines_ = 0;
  sort_lines(named);
  if (other_) sort_lines(output_);

  std::string block;
  for (const LineSpan& line : lines_) {
    if (line.size == 0) continue;
    block += line.is_renamed ? renamed(text_at(line)) : text_at(line);
    block += '\n';
    if (block.size() >= OpenFile::block_size) sorted.write(std::exchange(block, {}));
  }
  sorted.write(block);
  sorted.sync();
  if (aside_) aside_->sync();
  if (named.version() != version || !named.is_at(path_)) return std::nullopt;
  return replacement.commit_over(named);
}

void OutputRewrite::sort_lines(const OpenFile& file) {
  LineReader lines(file);
  while (const std::optional<FileLine> line = lines.next()) {
    std::optional<ResultLine> result = result_in(line->text);
    const std::string own_id = result ? result->custom_id : "";
    const std::optional<std::size_t> index = result ? index_of_(*result) : std::nullopt;
    if (!index) {
      if (result && !result->succeeded) continue;  // The request has been corrected since.
      ++foreign_lines_;
      set_aside(line->text);
    } else if (LineSpan& best = lines_[*index]; !best.succeeded) {
      if (best.has_answer && !result->has_answer) continue;  // It was paid for.
      best = {line->offset,      static_cast<std::uint32_t>(line->text.size()),
              result->succeeded, result->has_answer,
              &file != &output_, result->custom_id != own_id};
    } else if (result->succeeded && text_at(best) != line->text) {
      set_aside(line->text);
    }
  }
}

std::string OutputRewrite::text_at(const LineSpan& line) const {
  std::string text;
  (line.is_in_other ? *other_ : output_).read(line.offset, line.size, text);
  return text;
}

std::string OutputRewrite::renamed(const std::string& line) const {
  std::optional<ResultLine> result = result_in(line);
  // Otherwise the file has just been changed, and this try is thrown away.
  return result && index_of_(*result) ? with_custom_id(line, result->custom_id) : line;
}

void OutputRewrite::set_aside(std::string_view line) {
  if (!aside_) {
    OpenFile aside = open_to_append(aside_path(path_));
    if (!aside.is_regular()) throw output_is_busy(aside.path());
    aside_ = std::move(aside);
    if (aside_->size() == 0) platform::copy_permissions(output_.handle(), aside_->handle());
    aside_->end_line();
  }
  aside_->write(std::string(line) + '\n');
}

std::optional<bool> OutputRewrite::has_succeeded(std::size_t index) const {
  return lines_[index].size > 0 ? std::optional(lines_[index].succeeded) : std::nullopt;
}

}  // namespace cochat::batching
