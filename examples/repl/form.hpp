#pragma once

#include <cochat/mcp.hpp>

#include "line_reader.hpp"

namespace repl {

/// Asks the person for each field of an MCP server's form.
cochat::mcp::FormAnswer fill_in(const cochat::mcp::Form& form, LineReader& input);

}  // namespace repl
