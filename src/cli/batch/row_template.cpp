#include "cli/batch/row_template.hpp"

#include <fmt/core.h>

#include <boost/algorithm/string/trim.hpp>

#include "cli/common/exit.hpp"

namespace cochat::cli {

RowTemplate::RowTemplate(std::string_view text, std::string_view flag) {
  while (!text.empty()) {
    const bool is_doubled = text.starts_with("{{") || text.starts_with("}}");
    if (is_doubled || text[0] != '{') {
      texts_.back() += text[0];
      text.remove_prefix(is_doubled ? 2 : 1);
      continue;
    }
    const std::size_t end = text.find('}');
    if (end == std::string_view::npos || end == 1) {
      throw UsageError(fmt::format("{}: write {{COLUMN}} for a value, and {{{{ for a brace", flag));
    }
    columns_.push_back(boost::algorithm::trim_copy(std::string(text.substr(1, end - 1))));
    texts_.emplace_back();
    text.remove_prefix(end + 1);
  }
}

std::string RowTemplate::fill(const Row& row) const {
  std::string text = texts_[0];
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    text.append(cell_text(*find_cell(row, columns_[i]))).append(texts_[i + 1]);
  }
  return text;
}

}  // namespace cochat::cli
