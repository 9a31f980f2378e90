#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/open_file.hpp"
#include "batch/result_line.hpp"

namespace cochat::batching {

/// Puts a batch's output in input order. It goes by what the file holds now, since anyone may have
/// edited it, and it drops nothing but failures that are outdated and exact copies. A line that has
/// no place in the output is appended to the file at `aside_path()`.
class OutputRewrite {
 public:
  /// Gives the index of the request that a result belongs to, if any. It may first hand the
  /// result on to another request, whose `custom_id` the line then gets.
  using IndexOf = std::function<std::optional<std::size_t>(ResultLine&)>;
  /// How many files it opens at most.
  static constexpr std::size_t descriptors = 3;

  OutputRewrite(OpenFile& output, std::string path, std::size_t requests, IndexOf index_of)
      : output_(output), path_(std::move(path)), lines_(requests), index_of_(std::move(index_of)) {}

  static std::string aside_path(const std::string& path) { return path + ".aside"; }

  /// Replaces the file at `path` atomically with the results of `output`, and of that file if it is
  /// another. Returns the new file, locked. Throws a `std::system_error`; if `output` is then not
  /// at `path`, its lines are set aside where that can be done.
  OpenFile replace();

  /// Unset if the request has no result.
  std::optional<bool> has_succeeded(std::size_t index) const;
  /// How many lines were set aside for being no result of these requests.
  std::size_t foreign_lines() const { return foreign_lines_; }

 private:
  /// Where the line of a request's best result is.
  struct LineSpan {
    std::uint64_t offset = 0;
    std::uint32_t size = 0;  ///< 0 for none.
    bool succeeded = false;
    bool has_answer = false;
    bool is_in_other = false;
    bool is_renamed = false;
  };

  std::optional<OpenFile> try_to_replace();
  void sort_lines(const OpenFile& file);
  std::string text_at(const LineSpan& line) const;
  std::string renamed(const std::string& line) const;
  void set_aside(std::string_view line);

  OpenFile& output_;
  std::string path_;
  std::vector<LineSpan> lines_;
  IndexOf index_of_;
  std::optional<OpenFile> other_;  // The file that has taken the output's path.
  std::optional<OpenFile> aside_;
  std::size_t foreign_lines_ = 0;
};

}  // namespace cochat::batching
