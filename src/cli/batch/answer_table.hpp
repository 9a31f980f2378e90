#pragma once

#include <string>

#include "cli/batch/row_requests.hpp"

namespace cochat::cli {

/// The file of `--table`: each row of a batch with its result.
class AnswerTable {
 public:
  /// Throws a `UsageError` if `path` has an unknown ending, cannot be written, or is one of the
  /// batch's own files.
  AnswerTable(std::string path, const std::string& input, std::string output);

  /// The batch's output must be in input order. With `has_json`, a good answer goes without any
  /// fence around it. Throws a `std::system_error`.
  void write(RowRequests& rows, bool has_json) const;

 private:
  std::string line_of(const Row& row, const ColumnNames& columns) const;

  std::string path_;
  std::string output_;
  char separator_ = 0;  // 0 for JSON Lines.
};

}  // namespace cochat::cli
