#include "cli/table/json_numbers.hpp"

#include <algorithm>
#include <boost/json/parse.hpp>
#include <cochat/json.hpp>
#include <cochat/limits.hpp>

#include "cli/common/json_text.hpp"

namespace cochat::cli {
namespace {

constexpr char number_mark = '\xFF';

}  // namespace

boost::json::value parse_keeping_numbers(std::string_view json) {
  std::string marked;
  for (std::size_t size = 0; !json.empty(); json.remove_prefix(size)) {
    if (json[0] == '-' || (json[0] >= '0' && json[0] <= '9')) {
      size = std::min(json.size(), json.find_first_not_of("+-.0123456789Ee"));
      marked.append({'"', number_mark}).append(json.substr(0, size)) += '"';
    } else {
      size = json[0] == '"' ? json_string_size(json) : 1;
      marked += json.substr(0, size);
    }
  }
  boost::json::parse_options options;
  options.max_depth = Limits().json_depth;
  options.allow_invalid_utf8 = true;
  return boost::json::parse(marked, {}, options);
}

bool is_kept_number(const boost::json::value& value) {
  return value.is_string() && value.get_string().starts_with(number_mark);
}

std::string json_as_written(const boost::json::value& value) {
  if (is_kept_number(value)) return std::string(value.get_string().subview(1));
  if (!value.is_structured()) return to_json(value);
  std::string inside;
  if (const boost::json::array* items = value.if_array()) {
    for (const boost::json::value& item : *items) inside += json_as_written(item) + ',';
  } else {
    for (const auto& [name, member] : value.get_object())
      inside += to_json(boost::json::value(name)) + ':' + json_as_written(member) + ',';
  }
  if (!inside.empty()) inside.pop_back();
  return value.is_array() ? '[' + inside + ']' : '{' + inside + '}';
}

}  // namespace cochat::cli
