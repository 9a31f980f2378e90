#include <cochat/error.hpp>
#include <exception>
#include <sstream>
#include <vector>

#include "cli/common/command.hpp"
#include "cli/common/input.hpp"
#include "cli/common/terminal.hpp"
#include "platform/certificates.hpp"
#include "platform/console.hpp"

namespace cochat::cli {
namespace {

int dispatch(int argc, char** argv) {
  CLI::App app("Talks to any OpenAI-compatible chat server.", "cochat");
  app.set_version_flag("--version", "cochat " COCHAT_VERSION);
  app.allow_windows_style_options(false);  // A path or a prompt may start with a slash.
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
    std::ostringstream text;
    const bool is_help = app.exit(error, text, text) == 0;
    write_now(is_help ? stdout : stderr, text.str());
    return is_help ? success : wrong_usage;
  }
  for (const Command& command : commands) {
    if (command.flags->parsed()) return command.run();
  }
  write_now(stderr, app.help());
  return wrong_usage;
}

}  // namespace
}  // namespace cochat::cli

int main(int argc, char** argv) {
  using namespace cochat::cli;
  cochat::platform::prepare_standard_streams();
  cochat::platform::ignore_planted_config();
  try {
    const int status = dispatch(argc, argv);
    return was_output_cut() ? interrupted : status;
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
