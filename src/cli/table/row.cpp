#include "cli/table/row.hpp"

#include <fmt/core.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/nowide/convert.hpp>
#include <cochat/json.hpp>

#include "cli/table/json_numbers.hpp"
#include "platform/path.hpp"
#include "platform/program.hpp"

namespace cochat::cli {

std::wstring fold_case(const std::string& name) {
  return platform::to_lower_case(boost::nowide::widen(name));
}

std::string extension_of(const std::string& path) {
  return boost::to_lower_copy(path_text(path_of(path).extension()));
}

const boost::json::value* find_cell(const Row& row, const std::string& name) {
  const boost::json::value* found = row.if_contains(name);
  if (found != nullptr) return found;
  const std::wstring wanted = fold_case(name);
  for (const auto& [column, cell] : row) {
    if (fold_case(column) != wanted) continue;
    if (found != nullptr) return nullptr;
    found = &cell;
  }
  return found;
}

std::string cell_text(const boost::json::value& cell) {
  if (cell.is_string() && !is_kept_number(cell)) return std::string(cell.get_string());
  return cell.is_null() ? "" : json_as_written(cell);
}

std::string unused_name(const Row& row, const std::string& name) {
  std::string free = name;
  for (int number = 2; row.contains(free); ++number) free = fmt::format("{}_{}", name, number);
  return free;
}

ColumnNames columns_of(const Row& row) {
  ColumnNames names;
  for (const auto& cell : row) names.emplace_back(cell.key());
  return names;
}

std::string quoted_list(const ColumnNames& names) {
  constexpr std::size_t most = 40;
  std::string text;
  for (std::size_t i = 0; i < names.size() && i < most; ++i) {
    text += (i > 0 ? ", " : "") + to_json(boost::json::value(names[i].substr(0, 80)));
  }
  if (names.size() > most) text += fmt::format(" and {} more", names.size() - most);
  return names.empty() ? "none" : text;
}

std::string missing_column(const std::string& name, const ColumnNames& columns) {
  const bool is_like_json = name.find_first_of("\":") != std::string::npos;
  return fmt::format("there is no column {}; the columns are {}{}", quoted_list({name}),
                     quoted_list(columns),
                     is_like_json ? "; for a brace in a template, write {{" : "");
}

}  // namespace cochat::cli
