#pragma once

#include <boost/json/value.hpp>
#include <string>
#include <vector>

namespace cochat::cli {

/// A row's values by their columns' names. Its numbers are those of `parse_keeping_numbers()`.
using Row = boost::json::object;
using ColumnNames = std::vector<std::string>;

/// `name` in lower case, in any script.
std::wstring fold_case(const std::string& name);
/// The extension of a file's name, such as ".csv", in lower case.
std::string extension_of(const std::string& path);
/// The value in the column `name`, or else in the only one that differs in letter case, or null.
const boost::json::value* find_cell(const Row& row, const std::string& name);
/// A string as it is, nothing for null, and any other value as JSON.
std::string cell_text(const boost::json::value& cell);
/// `name`, or the first of `name_2`, `name_3` and so on that is not a column of `row`.
std::string unused_name(const Row& row, const std::string& name);
ColumnNames columns_of(const Row& row);
/// The names in quotes, for a message.
std::string quoted_list(const ColumnNames& names);
/// Says that `name` is not among `columns`.
std::string missing_column(const std::string& name, const ColumnNames& columns);

}  // namespace cochat::cli
