#pragma once

#include <csv.h>

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/common/text_input.hpp"
#include "cli/table/row.hpp"

namespace cochat::cli {

/// How a CSV file is written.
struct CsvStyle {
  /// A separator that UTF-8 never has, for a file of one column.
  static constexpr char none = '\xFE';

  char separator = ',';
  bool has_quotes = true;  ///< If not, a quote is a character like any other.
  bool is_padded = true;   ///< Whether the spaces around a cell are no part of it.
};

struct CsvRecord {
  std::size_t line = 0;
  std::vector<std::string> cells;
  bool follows_blank = false;
  std::vector<std::string> lines;  ///< Its text.

  /// How many cells are not blank.
  std::size_t filled() const;
};

/// The records of a CSV file from its start, by libcsv.
class CsvRecords {
 public:
  CsvRecords(TextFile& file, CsvStyle style);
  CsvRecords(const CsvRecords&) = delete;
  CsvRecords& operator=(const CsvRecords&) = delete;
  ~CsvRecords() { csv_free(&parser_); }

  /// The next record that is not blank. A misplaced quote is an `Error`, after which it goes on
  /// with the next line.
  std::optional<CsvRecord> next();
  /// The line on which that record starts.
  std::size_t line() const { return record_.line; }

 private:
  void parse_line(std::string_view text);
  std::size_t feed(std::string_view text, unsigned char options);
  [[noreturn]] void refuse(const std::string& why);

  TextFile& file_;
  csv_parser parser_{};
  CsvRecord record_;
  bool is_whole_ = false;
};

/// Where a CSV file's table starts, and how it is written.
struct CsvHeader {
  CsvStyle style;
  CsvRecord names;
  bool has_title = false;  ///< Whether there is text above it.
};

/// The header under which all `wanted` columns are found. Throws a `UsageError` if there is none.
CsvHeader find_header(TextFile& file, const ColumnNames& wanted);

/// If stray quotes in a TSV file have joined cells or lines into `record`, the records that those
/// lines really are. Otherwise none.
std::vector<CsvRecord> split_at_stray_quotes(const CsvRecord& record, const CsvHeader& header);

/// Whether `record` has a word such as "Total", and then only numbers.
bool is_like_totals(const CsvRecord& record);

/// `text` in quotes, as one cell.
std::string csv_cell(std::string_view text);

}  // namespace cochat::cli
