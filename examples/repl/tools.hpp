#pragma once

#include <cochat/tool.hpp>
#include <vector>

namespace repl {

/// A clock and a calculator.
std::vector<cochat::Tool> harmless_tools();

}  // namespace repl
