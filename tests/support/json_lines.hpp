#pragma once

#include <boost/json/value.hpp>
#include <cochat/json.hpp>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "support/files.hpp"

namespace cochat::test {

/// The value at `pointer`, such as "/error/code", in each line of a JSON Lines file: a string as
/// it is, anything else as JSON, and "-" where there is none.
inline std::vector<std::string> column(const std::string& path, std::string_view pointer) {
  std::vector<std::string> values;
  std::istringstream lines(read_file(path));
  for (std::string line; std::getline(lines, line);) {
    const boost::json::value json = parse_json(line);
    boost::system::error_code missing;
    const boost::json::value* value = json.find_pointer(pointer, missing);
    if (value == nullptr) {
      values.emplace_back("-");
    } else {
      values.push_back(value->is_string() ? std::string(value->get_string()) : to_json(*value));
    }
  }
  return values;
}

/// Where a line of a batch's output has its answer.
inline constexpr std::string_view answer_pointer = "/response/body/choices/0/message/content";

/// A batch's input with the prompts "1", "2" and so on.
inline std::string numbered_prompts(int count) {
  std::string lines;
  for (int i = 1; i <= count; ++i) lines += R"({"prompt":")" + std::to_string(i) + "\"}\n";
  return lines;
}

/// "1", "2" and so on.
inline std::vector<std::string> numerals(int count) {
  std::vector<std::string> all(count);
  for (int i = 0; i < count; ++i) all[i] = std::to_string(i + 1);
  return all;
}

}  // namespace cochat::test
