#include <algorithm>
#include <cochat/error.hpp>

#include "cli/table/csv_file.hpp"

namespace cochat::cli {

std::size_t CsvRecord::filled() const {
  return cells.size() - static_cast<std::size_t>(std::ranges::count_if(cells, is_blank));
}

CsvRecords::CsvRecords(TextFile& file, CsvStyle style) : file_(file) {
  file_.rewind();
  csv_init(&parser_, 0);
  csv_set_blk_size(&parser_, 65536);
  csv_set_delim(&parser_, static_cast<unsigned char>(style.separator));
  if (!style.has_quotes) csv_set_quote(&parser_, 0xFF);  // UTF-8 never has that either.
  if (!style.is_padded) csv_set_space_func(&parser_, [](unsigned char) { return 0; });
}

std::optional<CsvRecord> CsvRecords::next() {
  for (bool follows_blank = false;; follows_blank = true) {
    record_ = {file_.line(), {}, follows_blank, {}};
    for (is_whole_ = false; !is_whole_;) {
      std::optional<std::string> text = file_.read_line();
      if (!text && parser_.quoted != 0) refuse("a cell's quote is never closed");
      if (!text) return std::nullopt;
      parse_line(record_.lines.emplace_back(std::move(*text)) + '\n');
    }
    if (record_.filled() > 0) return record_;
  }
}

void CsvRecords::parse_line(std::string_view text) {
  while (true) {
    text.remove_prefix(feed(text, CSV_STRICT));
    if (text.empty()) return;
    // A quote in a cell without quotes, as in 5" nail, can only be a character.
    if (parser_.quoted != 0 || feed(text.substr(0, 1), 0) == 0) {
      refuse("a cell starts with a quote, so it must end with one and have any others doubled");
    }
    text.remove_prefix(1);
  }
}

std::size_t CsvRecords::feed(std::string_view text, unsigned char options) {
  const auto end_cell = [](void* cell, std::size_t size, void* self) {
    static_cast<CsvRecords*>(self)->record_.cells.emplace_back(static_cast<char*>(cell), size);
  };
  const auto end_record = [](int, void* self) { static_cast<CsvRecords*>(self)->is_whole_ = true; };
  csv_set_opts(&parser_, options | CSV_REPALL_NL);
  return csv_parse(&parser_, text.data(), text.size(), end_cell, end_record, this);
}

void CsvRecords::refuse(const std::string& why) {
  csv_fini(&parser_, nullptr, nullptr, nullptr);
  throw Error(ErrorKind::invalid_request, why);
}

std::string csv_cell(std::string_view text) {
  std::string cell(2 * text.size() + 2, '\0');
  cell.resize(csv_write(cell.data(), cell.size(), text.data(), text.size()));
  return cell;
}

}  // namespace cochat::cli
