#include "mcp/config/variables.hpp"

#include <algorithm>
#include <optional>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "platform/environment.hpp"
#include "platform/path.hpp"

namespace cochat::mcp {
namespace {

bool is_variable_name(std::string_view name) {
  return !name.empty() && name.find_first_of("0123456789") != 0 &&
         std::ranges::all_of(name, [](char c) { return is_letter_or_digit(c) || c == '_'; });
}

/// Where the reference that starts `text` ends. A default may hold another.
std::size_t closing_brace(std::string_view text) {
  int depth = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    depth += int{text[i] == '{'} - int{text[i] == '}'};
    if (text[i] == '}' && depth == 0) return i;
  }
  return text.npos;
}

/// What stands for `${reference}`, or none if that is plain text.
std::optional<std::string> value_of(std::string_view reference,
                                    const std::filesystem::path& workspace) {
  if (reference == "workspaceFolder") return path_text(workspace);
  if (reference == "workspaceFolderBasename") return path_text(workspace.filename());
  if (reference == "pathSeparator" || reference == "/")
    return std::string(1, static_cast<char>(std::filesystem::path::preferred_separator));
  if (reference == "userHome") reference = platform::home_variable;
  if (reference.starts_with("env:") && !reference.starts_with("env:-")) reference.remove_prefix(4);
  const std::size_t colon = reference.find(':');
  const std::string name(reference.substr(0, colon));
  if (!is_variable_name(name)) return std::nullopt;
  std::optional<std::string> value = platform::variable(name);
  if (colon == reference.npos) {
    if (!value) throw request_error("the variable " + name + " is not set");
    return value;
  }
  if (!reference.substr(colon).starts_with(":-")) {
    throw request_error("only an editor can fill in ${" + name +
                        ":...}; set a variable, and use ${env:NAME}");
  }
  if (value && !value->empty()) return value;
  return expand_variables(reference.substr(colon + 2), workspace);
}

/// Takes a quoted value, which may have several lines, from the front of `text`.
std::optional<std::string> take_quoted(std::string_view& text) {
  const char quote = text.front();
  std::string value;
  for (std::size_t i = 1; i < text.size(); ++i) {
    if (text[i] == quote) {
      text.remove_prefix(i + 1);
      return value;
    }
    const std::string_view pair = text.substr(i, 2);
    if (pair == "\r\n" || (quote == '"' && is_one_of(pair, {"\\n", "\\\""}))) {
      value += text[++i] == '"' ? '"' : '\n';
    } else {
      value += text[i];
    }
  }
  return std::nullopt;
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  return line;
}

/// Takes `NAME=value` from the front of `text`, and returns whether that is what stood there.
bool take_variable(std::string_view& text, Variables& variables) {
  if (text.starts_with("export ")) text.remove_prefix(7);
  const std::size_t equals = text.find_first_of("=\r\n");
  if (equals == text.npos || text[equals] != '=') return false;
  const std::string name(trimmed(text.substr(0, equals)));
  if (name.empty() || name.find_first_of(" \t:") != name.npos) return false;
  text.remove_prefix(equals + 1);
  const std::size_t start = text.find_first_not_of(" \t");
  if (start == text.npos || (text[start] != '"' && text[start] != '\'')) {
    const std::string_view line = take_line(text);
    variables[name] = trimmed(line.substr(0, std::min(line.find(" #"), line.find("\t#"))));
    return true;
  }
  text.remove_prefix(start);
  const std::optional<std::string> value = take_quoted(text);
  if (!value) return false;
  variables[name] = *value;
  const std::string_view rest = trimmed(take_line(text));
  return rest.empty() || rest.starts_with('#');
}

}  // namespace

std::string expand_variables(std::string_view text, const std::filesystem::path& workspace,
                             const Variables& kept) {
  std::string expanded;
  for (std::size_t start = text.find("${"); start != text.npos; start = text.find("${")) {
    const std::size_t size = closing_brace(text.substr(start));
    if (size == text.npos) break;
    const std::string reference(text.substr(start + 2, size - 2));
    const auto value = kept.contains(reference) ? std::nullopt : value_of(reference, workspace);
    expanded.append(text.substr(0, start)).append(value.value_or("${" + reference + '}'));
    text.remove_prefix(start + size + 1);
  }
  return expanded.append(text);
}

Variables parse_env_file(std::string_view text) {
  Variables variables;
  for (std::string_view rest = trimmed(text); !rest.empty(); rest = trimmed(rest)) {
    const std::string_view before = text.substr(0, rest.data() - text.data());
    if (rest.starts_with('#')) {
      take_line(rest);
    } else if (!take_variable(rest, variables)) {
      throw request_error("line " + std::to_string(std::ranges::count(before, '\n') + 1) +
                          " is not of the form NAME=value");
    }
  }
  return variables;
}

}  // namespace cochat::mcp
