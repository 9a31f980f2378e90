#include "flags.hpp"

#include <algorithm>
#include <charconv>
#include <stdexcept>

namespace repl {
namespace {

template <class Number>
Number positive(const std::string& flag, const std::string& text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc() && *end == '\0' && number > 0) return number;
  throw std::runtime_error(flag + " needs a number above 0, not \"" + text + '"');
}

}  // namespace

Flags::Flags(std::span<char*> words) {
  for (auto word = words.begin(); word != words.end(); ++word) {
    const std::string whole = *word;
    const std::string flag = whole.substr(0, whole.find('='));
    const auto value = [&]() -> std::string {
      if (flag != whole) return whole.substr(flag.size() + 1);
      return ++word != words.end() ? *word : throw std::runtime_error(flag + " needs a value");
    };
    if (flag == "--help") {
      wants_help = true;
    } else if (flag == "--budget") {
      budget = positive<double>(flag, value());
    } else if (flag == "--compact-at") {
      const std::string size = value();
      compact_at = size == "off" ? std::nullopt : std::optional(positive<std::int64_t>(flag, size));
    } else if (flag == "--key-command") {
      key_command = value();
    } else if (flag == "--mcp") {
      mcp = value();
    } else if (flag == "--allow-tool") {
      allowed_tools.push_back(value());
    } else if (flag == "--tool-timeout") {
      const std::chrono::duration<double> seconds(std::min(positive<double>(flag, value()), 1e9));
      tool_timeout = std::chrono::ceil<std::chrono::milliseconds>(seconds);
    } else if (flag == "--max-rounds") {
      max_rounds = positive<int>(flag, value());
    } else if (flag == "--record") {
      record = value();
    } else if (flag == "--replay") {
      replay = value();
    } else {
      throw std::runtime_error("there is no flag \"" + flag + "\"; see --help");
    }
  }
  if (!mcp && (tool_timeout || !allowed_tools.empty()))
    throw std::runtime_error("--allow-tool and --tool-timeout need --mcp");
  if (record && replay) throw std::runtime_error("--record and --replay exclude each other");
}

}  // namespace repl
