#pragma once

#include "cli/table/csv_records.hpp"
#include "cli/table/row.hpp"

namespace cochat::cli {

/// Where a CSV file's table starts, and how it is written.
struct CsvHeader {
  CsvStyle style;
  CsvRecord names;
  bool has_title = false;  ///< Whether there is text above it.
};

/// The header under which all `wanted` columns are found. Throws a `UsageError` if there is none.
CsvHeader find_header(TextFile& file, const ColumnNames& wanted);

}  // namespace cochat::cli
