#pragma once

#include <CLI/CLI.hpp>
#include <functional>

namespace cochat::cli {

enum ExitStatus { success = 0, failed_call = 1, wrong_usage = 2, interrupted = 130 };

/// A subcommand, and what runs it once its flags are parsed.
struct Command {
  CLI::App* flags;
  std::function<int()> run;
};

Command add_ask(CLI::App& app);
Command add_batch(CLI::App& app);
Command add_profile(CLI::App& app);
Command add_mock(CLI::App& app);
Command add_relay(CLI::App& app);

}  // namespace cochat::cli
