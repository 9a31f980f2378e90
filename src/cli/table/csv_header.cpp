#include <fmt/core.h>

#include <algorithm>
#include <cochat/error.hpp>
#include <span>
#include <tuple>

#include "cli/table/csv_file.hpp"

namespace cochat::cli {
namespace {

using Records = std::vector<CsvRecord>;

/// A record that may be the header.
struct HeaderGuess {
  CsvHeader header;
  CsvRecord above;  ///< The first of the fullest records before it.
  ColumnNames missing;
  bool is_like_next = false;  ///< Whether the next record has as many cells.

  bool is_wide() const { return header.names.filled() > 1; }
  /// A title may be a column's name, so several names count for more than an early line.
  auto rank() const {
    return std::tuple(missing.size(), !is_wide(), !missing.empty() && !is_like_next,
                      header.names.line);
  }
};

Records first_records(TextFile& file, CsvStyle style) {
  Records all;
  CsvRecords records(file, style);
  for (int count = 0; count < 30; ++count) {
    try {
      std::optional<CsvRecord> record = records.next();
      if (!record) break;
      all.push_back(std::move(*record));
    } catch (const Error&) {
      continue;  // A title, or the wrong style.
    }
  }
  return all;
}

std::size_t count_named(const CsvRecord& record, const std::string& name) {
  const auto exact = std::ranges::count(record.cells, name);
  return static_cast<std::size_t>(
      exact > 0 ? exact : std::ranges::count(record.cells, fold_case(name), fold_case));
}

std::vector<HeaderGuess> header_guesses(TextFile& file, const ColumnNames& wanted) {
  std::vector<HeaderGuess> guesses;
  for (const char separator : {',', ';', '\t', '|'}) {
    const CsvStyle style{.separator = separator};
    const Records records = first_records(file, style);
    for (std::size_t i = 0; i < records.size(); ++i) {
      HeaderGuess& guess = guesses.emplace_back();
      guess.header = {style, records[i], i > 0};
      if (i > 0)
        guess.above =
            *std::ranges::max_element(std::span(records).first(i), {}, &CsvRecord::filled);
      guess.is_like_next =
          i + 1 < records.size() && records[i + 1].cells.size() == records[i].cells.size();
      for (const std::string& name : wanted) {
        if (count_named(records[i], name) == 0) guess.missing.push_back(name);
      }
    }
  }
  return guesses;
}

void check_guess(const HeaderGuess& guess, const ColumnNames& wanted, const std::string& name) {
  const CsvRecord& names = guess.header.names;
  if (!guess.missing.empty()) {
    std::string why = name + ": " + missing_column(guess.missing[0], names.cells);
    if (guess.header.has_title) why += ", below the text " + quoted_list(guess.above.cells);
    if (!guess.is_wide() || extension_of(name) == ".txt") {
      why += "; plain text has only the column \"line\"";
    }
    throw UsageError(why);
  }
  // One value may well equal the name that was asked for.
  if (wanted.size() == 1 && guess.is_wide() && !names.follows_blank &&
      guess.above.filled() >= names.filled()) {
    throw UsageError(fmt::format("{}: {}; if those are a title, put an empty row above line {}",
                                 name, missing_column(wanted[0], guess.above.cells), names.line));
  }
  for (const std::string& column : wanted) {
    if (count_named(names, column) < 2) continue;
    throw UsageError(fmt::format("{}: several columns are named {}", name, quoted_list({column})));
  }
}

bool has_misplaced_quote(TextFile& file, const CsvHeader& header) {
  for (CsvRecords records(file, header.style);;) {
    try {
      if (!records.next()) return false;
    } catch (const Error&) {
      if (records.line() > header.names.line) return true;
    }
  }
}

}  // namespace

CsvHeader find_header(TextFile& file, const ColumnNames& wanted) {
  const std::vector<HeaderGuess> guesses = header_guesses(file, wanted);
  if (guesses.empty()) throw UsageError(file.name() + " has no header");
  const HeaderGuess& best = *std::ranges::min_element(guesses, {}, &HeaderGuess::rank);
  check_guess(best, wanted, file.name());
  CsvHeader header = best.header;
  if (header.names.cells.size() == 1) header.style.separator = CsvStyle::none;

  // Spaces belong to the cells, unless the header has them too.
  header.style.is_padded = false;
  const Records plain = first_records(file, header.style);
  header.style.is_padded = std::ranges::count(plain, header.names.cells, &CsvRecord::cells) == 0;
  // Spreadsheets quote the cells of a TSV file, and most other programs do not.
  if (header.style.separator == '\t') header.style.has_quotes = !has_misplaced_quote(file, header);
  return header;
}

}  // namespace cochat::cli
