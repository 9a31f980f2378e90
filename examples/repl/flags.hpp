#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace repl {

inline constexpr const char* usage = R"(usage: repl [FLAG...]
  --budget DOLLARS     make no more calls once this is spent
  --compact-at TOKENS  summarise the older messages at this size, or off [100000]
  --key-command CMD    get a bearer token from this shell command
  --mcp FILE           offer the tools of the servers in an mcpServers file
  --allow-tool [SERVER/]TOOL  run these unasked; * is any text; may be repeated
  --tool-timeout S     the silence that a call of theirs may keep [60]
  --max-rounds N       how often the model may be asked for one answer [100]
  --record FILE        add each call and its answer to a file
  --replay FILE        answer offline, from such a file
Set OPENAI_BASE_URL, OPENAI_API_KEY and OPENAI_MODEL to choose a server, or none
of them for the mock. Inside the REPL, enter /help.
)";

/// The command line.
struct Flags {
  /// Throws a `std::runtime_error` that names a mistake.
  explicit Flags(std::span<char*> words);

  bool wants_help = false;
  std::optional<double> budget;
  std::optional<std::int64_t> compact_at = 100'000;
  std::optional<std::string> key_command;
  std::optional<std::string> mcp;
  std::vector<std::string> allowed_tools;
  std::optional<std::chrono::milliseconds> tool_timeout;
  int max_rounds = 100;
  std::optional<std::string> record;
  std::optional<std::string> replay;
};

}  // namespace repl
