#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/table/row.hpp"

namespace cochat::cli {

/// Text in which `{column}` stands for a row's value, and `{{` and `}}` for braces.
class RowTemplate {
 public:
  /// Throws a `UsageError` that starts with `flag`.
  RowTemplate(std::string_view text, std::string_view flag);

  const ColumnNames& columns() const { return columns_; }
  /// `row` must have those columns.
  std::string fill(const Row& row) const;

 private:
  std::vector<std::string> texts_{""};  // Before each column, and after the last.
  ColumnNames columns_;
};

}  // namespace cochat::cli
