#include "cli/common/load_flags.hpp"

#include <cmath>
#include <cstdint>

namespace cochat::cli {

CLI::Option* add_count(CLI::App& command, const std::string& name, std::size_t& count, int least,
                       const std::string& help) {
  const auto store = [&count, name, least](std::int64_t number) {
    if (number < least)
      throw CLI::ValidationError(name, "must be at least " + std::to_string(least));
    count = number;
  };
  return command.add_option_function<std::int64_t>(name, store, help)->type_name("N");
}

CLI::Option* add_rate(CLI::App& command, const std::string& name, std::optional<double>& rate,
                      const std::string& help) {
  const auto store = [&rate, name](double number) {
    if (!std::isfinite(number) || number <= 0) throw CLI::ValidationError(name, "must be above 0");
    rate = number;
  };
  return command.add_option_function<double>(name, store, help)->type_name("N");
}

std::string input_path(const std::string& path) { return path == "-" ? "/dev/stdin" : path; }

}  // namespace cochat::cli
