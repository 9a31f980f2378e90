#include "cli/table/row_readers.hpp"

#include <fmt/core.h>

#include <boost/json/stream_parser.hpp>
#include <cochat/error.hpp>
#include <cochat/limits.hpp>
#include <deque>

#include "cli/table/csv_file.hpp"
#include "cli/table/json_numbers.hpp"

namespace cochat::cli {
namespace {

[[noreturn]] void refuse_row(const std::string& why) {
  throw Error(ErrorKind::invalid_request, why);
}

Row text_row(std::string_view text) {
  Row row;
  row["line"] = text;
  return row;
}

class TextRows final : public RowReader {
 public:
  explicit TextRows(TextFile& file) : file_(file) {}

  void rewind() override { file_.rewind(); }
  std::size_t line() const override { return line_; }
  std::optional<Row> next() override {
    while (true) {
      line_ = file_.line();
      const std::optional<std::string> text = file_.read_line();
      if (!text) return std::nullopt;
      if (!is_blank(*text)) return text_row(*text);
    }
  }

 private:
  TextFile& file_;
  std::size_t line_ = 0;
};

/// JSON values one after another, or in an array, which is never held whole.
class JsonRows final : public RowReader {
 public:
  explicit JsonRows(TextFile& file) : file_(file), parser_({}, options()) {}

  void rewind() override {
    file_.rewind();
    is_in_array_ = is_lost_ = false;
  }
  std::size_t line() const override { return line_; }
  std::optional<Row> next() override {
    if (is_lost_) return std::nullopt;
    std::optional<char> first;
    while ((first = file_.skip_any(" \t\n,")) == (is_in_array_ ? ']' : '[')) {
      is_in_array_ = !is_in_array_;
      file_.skip(1);
    }
    line_ = file_.line();
    if (!first && std::exchange(is_in_array_, false)) refuse_row("the array has no end");
    if (!first) return std::nullopt;
    const std::string json = parse_value();
    if (value_.is_string()) return text_row(value_.get_string());
    if (!value_.is_object()) refuse_row("each row must be one JSON object");
    return std::move(parse_keeping_numbers(json).get_object());
  }
  /// Parsing it anew could give other last digits than those in a stored hash.
  Row parsed(const Row& row) const override {
    return value_.is_object() ? value_.get_object() : row;
  }

 private:
  static boost::json::parse_options options() {
    boost::json::parse_options options;
    options.max_depth = Limits().json_depth;
    return options;
  }

  /// Sets `value_`, and returns its text.
  std::string parse_value() {
    parser_.reset();
    boost::system::error_code error;
    std::string json;
    while (!error && !parser_.done()) {
      const std::string_view text = file_.peek();
      if (text.empty()) {
        parser_.finish(error);
      } else {
        const std::size_t size = parser_.write_some(text, error);
        json += text.substr(0, size);
        file_.skip(size);
      }
    }
    if (!error) {
      value_ = parser_.release();
      return json;
    }
    const std::string place = (file_.line() > line_ ? fmt::format("line {}, ", file_.line()) : "") +
                              fmt::format("column {}", file_.column());
    // Only in JSON Lines is it known where the next row starts.
    is_lost_ = is_in_array_ || file_.line() > line_;
    if (!is_lost_) file_.read_line();
    refuse_row(fmt::format("bad JSON at {}: {}", place, error.message()));
  }

  TextFile& file_;
  boost::json::stream_parser parser_;
  boost::json::value value_;
  std::size_t line_ = 0;
  bool is_in_array_ = false;
  bool is_lost_ = false;
};

class CsvRows final : public RowReader {
 public:
  CsvRows(TextFile& file, CsvHeader header) : file_(file), header_(std::move(header)) {
    Row taken;
    for (const std::string& name : header_.names.cells) {
      const std::string own = name.empty() ? fmt::format("column_{}", names_.size() + 1) : name;
      taken[names_.emplace_back(unused_name(taken, own))] = nullptr;
    }
  }

  void rewind() override {
    records_.emplace(file_, header_.style);
    for (std::size_t line = 1; line < header_.names.line; ++line) file_.read_line();
    records_->next();
    ahead_.clear();
  }
  std::size_t line() const override { return line_.value_or(records_->line()); }
  std::optional<Row> next() override {
    if (!read_ahead(1)) return std::nullopt;
    const bool is_totals = is_like_totals(ahead_.front());
    const bool is_fence = header_.has_title && ahead_.front().cells == ColumnNames{"```"};
    if ((is_totals || is_fence) && !read_ahead(2)) {
      if (is_totals) totals_line_ = ahead_.front().line;
      return std::nullopt;
    }
    CsvRecord record = std::move(ahead_.front());
    ahead_.pop_front();
    line_ = record.line;
    return row_of(std::move(record.cells));
  }
  std::optional<FormerRow> next_former() override {
    const std::optional<CsvRecord> record = next_record();
    if (!record) return std::nullopt;
    return FormerRow{row_of(record->cells), parts_of(*record).size()};
  }
  std::vector<std::string> warnings() const override {
    std::vector<std::string> all;
    if (header_.has_title)
      all.push_back(
          fmt::format("the text above the header on line {} is skipped", header_.names.line));
    if (stray_quote_line_ > 0)
      all.push_back(
          fmt::format("quotes that would join rows or cells, as on line {}, are read as text",
                      stray_quote_line_));
    if (totals_line_ > 0)
      all.push_back(fmt::format("the totals row on line {} is skipped", totals_line_));
    return all;
  }

 private:
  /// Files that were joined have a header each.
  bool is_header(const CsvRecord& record) const {
    return names_.size() > 1 && record.cells == header_.names.cells;
  }

  std::optional<CsvRecord> next_record() {
    line_.reset();
    std::optional<CsvRecord> record = records_->next();
    while (record && is_header(*record)) record = records_->next();
    return record;
  }

  /// The rows that `record` really is, if stray quotes made it.
  std::vector<CsvRecord> parts_of(const CsvRecord& record) const {
    std::vector<CsvRecord> parts = split_at_stray_quotes(record, header_);
    std::erase_if(parts, [this](const CsvRecord& part) { return is_header(part); });
    return parts;
  }

  /// Returns whether there are that many more rows.
  bool read_ahead(std::size_t count) {
    while (ahead_.size() < count) {
      std::optional<CsvRecord> record = next_record();
      if (!record) return false;
      const std::vector<CsvRecord> parts = parts_of(*record);
      if (!parts.empty() && stray_quote_line_ == 0) stray_quote_line_ = record->line;
      if (parts.empty()) ahead_.push_back(std::move(*record));
      ahead_.insert(ahead_.end(), parts.begin(), parts.end());
    }
    return true;
  }

  Row row_of(std::vector<std::string> cells) const {
    while (cells.size() > names_.size() && is_blank(cells.back())) cells.pop_back();
    if (cells.size() > names_.size()) {
      refuse_row(
          fmt::format("it has {} cells and the header {}; put a cell with a separator in quotes",
                      cells.size(), names_.size()));
    }
    // This may be a part of a cell with line breaks, in a file whose quotes did mean something.
    if (cells.size() < names_.size() && !header_.style.has_quotes) {
      refuse_row("it has too few cells, or a cell's quote is misplaced");
    }
    cells.resize(names_.size());
    Row row(cells.size());
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (!header_.names.cells[i].empty() || !cells[i].empty()) row[names_[i]] = cells[i];
    }
    return row;
  }

  TextFile& file_;
  CsvHeader header_;
  ColumnNames names_;
  std::optional<CsvRecords> records_;
  std::deque<CsvRecord> ahead_;
  std::optional<std::size_t> line_;  // Unset while a record is being read.
  std::size_t stray_quote_line_ = 0;
  std::size_t totals_line_ = 0;
};

}  // namespace

std::optional<FormerRow> RowReader::next_former() {
  std::optional<Row> row = next();
  return row ? std::optional(FormerRow{std::move(*row)}) : std::nullopt;
}

std::unique_ptr<RowReader> table_reader(TextFile& file, const ColumnNames& wanted) {
  const std::string ending = extension_of(file.name());
  const bool is_csv = ending == ".csv" || ending == ".tsv";
  const bool is_json = ending == ".json" || ending == ".jsonl" || ending == ".ndjson";
  if (!is_csv && !is_json && wanted.size() == 1 && fold_case(wanted[0]) == L"line") {
    return std::make_unique<TextRows>(file);
  }
  const std::optional<char> first = file.skip_any(" \t\n");
  if (is_json || (!is_csv && (first == '{' || first == '[')))
    return std::make_unique<JsonRows>(file);
  return std::make_unique<CsvRows>(file, find_header(file, wanted));
}

std::unique_ptr<RowReader> request_reader(TextFile& file) {
  const char first = file.skip_any(" \t\n").value_or('{');
  if (first == '{') return std::make_unique<JsonRows>(file);
  throw UsageError(fmt::format(
      "{}: line {}: this is no JSON Lines file of requests, with one object on each line; for {}",
      file.name(), file.line(),
      first == '['
          ? "a JSON array, give --template \"... {COLUMN}\" or --messages COLUMN"
          : "CSV, give --template \"... {COLUMN}\", and for plain text --template {line}"));
}

}  // namespace cochat::cli
