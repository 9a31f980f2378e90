#include <algorithm>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>

#include "cli/table/csv_file.hpp"

namespace cochat::cli {
namespace {

/// Whether `cell` is blank, or a number as a spreadsheet shows it, such as "($1,200.50)" or "7 %".
bool is_like_number(const std::string& cell) {
  std::wstring text = fold_case(cell);
  const std::size_t exponent = text.find(L'e');
  if (exponent != text.npos && text.find_first_of(L"0123456789") < exponent)
    text.erase(exponent, 1);
  return text.find_first_not_of(L"0123456789.,'’ \u00A0\u202F+-−()%$€£¥₹₩₽") == text.npos;
}

}  // namespace

std::vector<CsvRecord> split_at_stray_quotes(const CsvRecord& record, const CsvHeader& header) {
  const std::size_t width = header.names.cells.size();
  const bool has_joined = record.lines.size() > 1 || record.cells.size() < width;
  if (header.style.separator != '\t' || !has_joined) return {};
  std::vector<CsvRecord> rows;
  for (std::size_t i = 0; i < record.lines.size(); ++i) {
    if (is_blank(record.lines[i])) continue;
    CsvRecord& row = rows.emplace_back();
    row.line = record.line + i;
    boost::split(row.cells, record.lines[i], boost::is_any_of("\t"));
    if (row.cells.size() != width) return {};
    if (!header.style.is_padded) continue;
    for (std::string& cell : row.cells) boost::trim(cell);
  }
  return rows;
}

bool is_like_totals(const CsvRecord& record) {
  const auto first = std::ranges::find_if_not(record.cells, is_blank);
  if (first == record.cells.end()) return false;
  const std::wstring word = fold_case(boost::trim_copy_if(*first, boost::is_any_of(" :")));
  return (word == L"total" || word == L"totals" || word == L"sum" || word == L"grand total") &&
         std::all_of(first + 1, record.cells.end(), is_like_number);
}

}  // namespace cochat::cli
