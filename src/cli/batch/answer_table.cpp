#include "cli/batch/answer_table.hpp"

#include <fmt/core.h>

#include <array>
#include <boost/json/parse.hpp>
#include <cerrno>
#include <charconv>
#include <cochat/json.hpp>
#include <cochat/limits.hpp>
#include <cochat/typed.hpp>
#include <filesystem>
#include <fstream>
#include <system_error>

#include "cli/common/terminal.hpp"
#include "cli/table/csv_file.hpp"
#include "cli/table/json_numbers.hpp"
#include "platform/file.hpp"
#include "platform/path.hpp"

namespace cochat::cli {
namespace {

/// A column that the table adds, and where a line of the output has its value.
struct AddedColumn {
  std::string name;
  std::string_view pointer;
};

/// Adds them to `columns`, under names that are free.
std::array<AddedColumn, 5> add_columns(Row& columns) {
  std::array<AddedColumn, 5> added{{
      {"answer", "/response/body/choices/0/message/content"},
      {"finish_reason", "/response/body/choices/0/finish_reason"},
      {"error", "/error/message"},
      {"prompt_tokens", "/response/body/usage/prompt_tokens"},
      {"completion_tokens", "/response/body/usage/completion_tokens"},
  }};
  for (AddedColumn& column : added) {
    const std::string name = std::exchange(column.name, unused_name(columns, column.name));
    if (column.name != name) {
      print_error(
          fmt::format("the input has a column {}, so the table adds {}", name, column.name));
    }
    columns[column.name] = nullptr;
  }
  return added;
}

boost::json::value value_at(const boost::json::value& json, std::string_view pointer) {
  boost::system::error_code missing;
  const boost::json::value* found = json.find_pointer(pointer, missing);
  return found != nullptr ? *found : boost::json::value();
}

/// The results in an output that is in input order.
class OrderedResults {
 public:
  explicit OrderedResults(const std::string& path) : lines_(path_of(path), std::ios::binary) {
    read_next();
  }

  /// The line for the next row, which has this id. Without an answer it has an error's message.
  boost::json::value take(const std::string& id) {
    if (cell_text(value_at(next_, "/custom_id")) != id)
      return parse_json(R"({"error": {"message": "not sent"}})");
    boost::json::value result = std::move(next_);
    read_next();
    const std::string refusal =
        cell_text(value_at(result, "/response/body/choices/0/message/refusal"));
    if (!refusal.empty())
      result.get_object()["error"].emplace_object()["message"] = "refused: " + refusal;
    return result;
  }

 private:
  void read_next() {
    boost::json::parse_options options;
    options.max_depth = 2 * Limits().json_depth;
    std::string line;
    next_ = std::getline(lines_, line) ? boost::json::parse(line, {}, options) : nullptr;
  }

  std::ifstream lines_;
  boost::json::value next_;
};

/// Whether a spreadsheet might work `text` out as a formula. A number with a sign is none.
bool is_like_formula(const std::string& text) {
  const std::size_t start = text.find_first_not_of(" \t\r\n");
  if (start == std::string_view::npos ||
      std::string_view("=+-@").find(text[start]) == std::string_view::npos)
    return false;
  double number = 0;
  const char* end = text.data() + text.size();
  return text.find_first_not_of("0123456789.-+eE") != std::string_view::npos ||
         std::from_chars(text.data(), end, number).ptr != end;
}

}  // namespace

AnswerTable::AnswerTable(std::string path, const std::string& input, std::string output)
    : path_(std::move(path)), output_(std::move(output)) {
  namespace fs = std::filesystem;
  const std::string ending = extension_of(path_);
  if (ending == ".csv" || ending == ".tsv") {
    separator_ = ending == ".csv" ? ',' : '\t';
  } else if (ending != ".jsonl" && ending != ".ndjson") {
    throw UsageError("--table: the name must end in .csv, .tsv or .jsonl");
  }
  const fs::path place = platform::final_path(full_path(path_of(path_)));
  const std::optional<platform::FileStatus> table = platform::status_at(place);
  const auto is_table = [&](const std::optional<platform::FileStatus>& other) {
    return table && other && table->is_same_file(*other);
  };
  const auto is_table_at = [&](const std::string& name) {
    return is_table(platform::status_at(path_of(name))) ||
           place == platform::final_path(full_path(path_of(name)));
  };
  const auto refuse_if = [](bool is_same, const std::string& name) {
    if (is_same) throw UsageError("--table would overwrite " + name + "; name another file");
  };
  if (input == "-") {
    refuse_if(is_table(platform::status_of(platform::handle_of(stdin))), "standard input");
  } else {
    refuse_if(is_table_at(input), input);
  }
  refuse_if(is_table_at(output_), output_);
  if (!platform::is_writable(table ? place : place.parent_path())) {
    const std::error_code cause = platform::last_error();
    throw UsageError("cannot write " + path_ + ": " + cause.message());
  }
}

void AnswerTable::write(RowRequests& rows, bool has_json) const {
  Row header;
  rows.rewind();
  while (const std::optional<Row> row = rows.next_row()) {
    for (const auto& cell : *row) header.emplace(cell.key(), nullptr);
  }
  const auto added = add_columns(header);
  const ColumnNames columns = columns_of(header);
  for (auto& cell : header) cell.value() = cell.key();

  OrderedResults results(output_);
  std::ofstream table(path_of(path_), std::ios::binary);
  // Without the mark, Excel takes the text for the system's own encoding.
  if (separator_ != 0) table << "\xEF\xBB\xBF" << line_of(header, columns);
  rows.rewind();
  for (std::optional<Row> row; table && (row = rows.next_row());) {
    const boost::json::value result = results.take(rows.id_of(*row));
    for (const AddedColumn& column : added) (*row)[column.name] = value_at(result, column.pointer);
    if (boost::json::value& answer = (*row)[added[0].name];
        has_json && answer.is_string() && value_at(result, "/error").is_null())
      answer = unwrapped_json(answer.get_string());
    table << line_of(*row, columns);
  }
  if (!table.flush()) {
    const int code = errno;
    throw std::system_error(code, std::generic_category(), "cannot write " + path_);
  }
}

std::string AnswerTable::line_of(const Row& row, const ColumnNames& columns) const {
  if (separator_ == 0) return json_as_written(row) + '\n';
  std::string line;
  for (const std::string& column : columns) {
    const boost::json::value* cell = row.if_contains(column);
    const std::string text = cell != nullptr ? cell_text(*cell) : "";
    if (!text.empty()) line += csv_cell(is_like_formula(text) ? '\'' + text : text);
    line += separator_;
  }
  line.back() = '\r';
  return line + '\n';
}

}  // namespace cochat::cli
