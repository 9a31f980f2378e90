#include "cli/common/request_flags.hpp"

#include <limits>

#include "cli/ask/ask_files.hpp"

namespace cochat::cli {

void RequestFlags::add_to(CLI::App& command) {
  command.add_option("--system", system, "Instructions for the model");
  command.add_option("--max-tokens", max_tokens, "The most tokens to generate")
      ->check(CLI::Range(1, std::numeric_limits<int>::max()).description(""));
  command.add_option("--temperature", temperature, "Higher is more random");
  command.add_option("--seed", seed, "Makes the answer repeatable, where the server can");
  command.add_option("--reasoning-effort", reasoning_effort,
                     "How much the model thinks, such as none, low or high");
  command.add_option("--schema", schema_file, "A JSON Schema for the answer")->type_name("FILE");
  command.add_option("--encoding", encoding, "Of input that is not UTF-8, such as windows-1252")
      ->type_name("NAME");
}

void RequestFlags::apply_to(ChatRequest& request) const {
  // A member in `extra`, of a form that cochat does not model, would replace the flag's.
  const auto set = [&](auto& member, const auto& value, std::initializer_list<const char*> names) {
    member = value;
    for (const char* name : names) request.extra.erase(name);
  };
  if (schema_file) set(request.response_format, read_schema(*schema_file), {"response_format"});
  if (max_tokens) set(request.max_tokens, max_tokens, {"max_tokens", "max_completion_tokens"});
  if (temperature) set(request.temperature, temperature, {"temperature"});
  if (seed) set(request.seed, seed, {"seed"});
  if (reasoning_effort) set(request.reasoning_effort, *reasoning_effort, {"reasoning_effort"});
}

}  // namespace cochat::cli
