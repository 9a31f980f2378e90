#pragma once

#include <memory>

#include "cli/common/text_input.hpp"
#include "cli/table/row.hpp"

namespace cochat::cli {

// Each reader keeps a reference to its file.

/// A table in the format of the file's ending, or else of its text. Throws a `UsageError`.
std::unique_ptr<RowReader> table_reader(TextFile& file, const ColumnNames& wanted);
/// The objects of a JSON Lines file. For a table, it throws a `UsageError` with the flag to use.
std::unique_ptr<RowReader> request_reader(TextFile& file);

}  // namespace cochat::cli
