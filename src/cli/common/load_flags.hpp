#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "cli/common/command.hpp"

namespace cochat::cli {

/// Adds a flag for a whole number that is at least `least`.
CLI::Option* add_count(CLI::App& command, const std::string& name, std::size_t& count, int least,
                       const std::string& help);
/// Adds a flag for a number above 0.
CLI::Option* add_rate(CLI::App& command, const std::string& name, std::optional<double>& rate,
                      const std::string& help);
/// `path` for the library, which does not know that "-" is standard input.
std::string input_path(const std::string& path);

}  // namespace cochat::cli
