#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

namespace cochat::mcp {

using Variables = std::map<std::string, std::string>;

/// `text` with each `${...}` replaced, but for a plain `${NAME}` that is in `kept`. Throws an
/// `Error` of kind `invalid_request`, which names the variable and shows no value.
std::string expand_variables(std::string_view text, const std::filesystem::path& workspace,
                             const Variables& kept = {});

/// The variables in the text of a `.env` file. Throws likewise, with the number of a line.
Variables parse_env_file(std::string_view text);

}  // namespace cochat::mcp
