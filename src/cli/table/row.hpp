#pragma once

#include <boost/json/value.hpp>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cochat::cli {

/// A row's values by their columns' names.
using Row = boost::json::object;
using ColumnNames = std::vector<std::string>;

/// Reads the rows of a table in one format.
class RowReader {
 public:
  virtual ~RowReader() = default;

  /// Goes to the first row. It must be called first.
  virtual void rewind() = 0;
  /// The next row that is not empty. A bad one is an `Error`, after which the reader can go on.
  virtual std::optional<Row> next() = 0;
  /// The line on which that row starts.
  virtual std::size_t line() const = 0;
  /// What to tell the user about how the file is read, or nothing.
  virtual std::string warning() const { return ""; }
};

/// `name` in lower case, in any script.
std::wstring folded(const std::string& name);
/// The ending of a file's name, such as L".csv", in lower case.
std::wstring ending_of(const std::string& path);
/// The value in the column `name`, or else in the only one that differs in letter case, or null.
const boost::json::value* find_cell(const Row& row, const std::string& name);
/// A string as it is, nothing for null, and any other value as JSON.
std::string cell_text(const boost::json::value& cell);
/// `name`, or the first of `name_2`, `name_3` and so on that is not a column of `row`.
std::string free_name(const Row& row, const std::string& name);
ColumnNames columns_of(const Row& row);
/// The names in quotes, for a message.
std::string listed(const ColumnNames& names);
/// Says that `name` is not among `columns`.
std::string missing_column(const std::string& name, const ColumnNames& columns);

}  // namespace cochat::cli
