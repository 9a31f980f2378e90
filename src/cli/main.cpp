#include <cochat/error.hpp>
#include <exception>
#include <iostream>
#include <vector>

#include "command.hpp"
#include "terminal.hpp"

namespace cochat::cli {
namespace {

int dispatch(int argc, char** argv) {
  CLI::App app("Talks to any OpenAI-compatible chat server.", "cochat");
  app.set_version_flag("--version", "cochat " COCHAT_VERSION);
  app.require_subcommand(0, 1);
  const std::vector<Command> commands{
      add_ask(app), add_batch(app), add_profile(app), add_relay(app), add_mock(app),
  };
  app.footer(
      "The server and key come from OPENAI_BASE_URL and OPENAI_API_KEY.\n\n"
      "Example:\n  cochat ask --dry-run \"Hello\"");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? success : wrong_usage;
  }
  for (const Command& command : commands) {
    if (command.flags->parsed()) return command.run();
  }
  std::cerr << app.help();
  return wrong_usage;
}

}  // namespace
}  // namespace cochat::cli

int main(int argc, char** argv) {
  using namespace cochat::cli;
  try {
    return dispatch(argc, argv);
  } catch (const UsageError& error) {
    print_error(error.what());
    return wrong_usage;
  } catch (const cochat::Error& error) {
    print_error(error);
    return failed_call;
  } catch (const std::exception& error) {
    print_error(error.what());
    return failed_call;
  }
}
