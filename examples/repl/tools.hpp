#pragma once

#include <cochat/tool.hpp>
#include <vector>

namespace repl {

/// A clock, a calculator and a countdown.
std::vector<cochat::Tool> harmless_tools();

}  // namespace repl
