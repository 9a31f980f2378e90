#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/common/text_input.hpp"
#include "cli/table/row.hpp"

namespace cochat::cli {

/// A row as release d5b40ba found it, whose answer an output may hold.
struct FormerRow {
  Row row;
  std::size_t parts = 0;  ///< If stray quotes made it, how many rows it really is.
};

/// Reads the rows of a table in one format. It keeps a reference to its file.
class RowReader {
 public:
  virtual ~RowReader() = default;

  /// Goes to the first row. It must be called first.
  virtual void rewind() = 0;
  /// The next row that is not empty. A bad one is an `Error`, after which the reader can go on.
  virtual std::optional<Row> next() = 0;
  /// In place of all calls of `next()`, gives a totals row too, and does not split a row.
  virtual std::optional<FormerRow> next_former();
  /// That row with real numbers in it, as a request needs them.
  virtual Row parsed(const Row& row) const { return row; }
  /// The line on which that row starts.
  virtual std::size_t line() const = 0;
  /// What to tell the user about how the file is read.
  virtual std::vector<std::string> warnings() const { return {}; }
};

/// A table in the format of the file's ending, or else of its text. Throws a `UsageError`.
std::unique_ptr<RowReader> table_reader(TextFile& file, const ColumnNames& wanted);
/// The objects of a JSON Lines file. For a table, it throws a `UsageError` with the flag to use.
std::unique_ptr<RowReader> request_reader(TextFile& file);

}  // namespace cochat::cli
