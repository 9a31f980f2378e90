#include <cochat/dry_run.hpp>
#include <memory>

#include "cli/common/flags.hpp"
#include "cli/serving/serve.hpp"

namespace cochat::cli {
namespace {

struct MockFlags {
  ServerFlags server;
  DryRunConfig offline;
};

int run_mock(const MockFlags& flags) {
  DryRunConfig offline = flags.offline;
  offline.max_recorded_calls = 0;
  Service service;
  service.make_setup = [&offline](const std::vector<boost::asio::any_io_executor>& executors) {
    Setup setup{.clients = {}, .models = {offline.model}};
    while (setup.clients.size() < executors.size())
      setup.clients.emplace_back(std::make_shared<DryRunBackend>(offline));
    return setup;
  };
  return serve(flags.server, flags.server.config(), service);
}

}  // namespace

Command add_mock(CLI::App& app) {
  const auto flags = std::make_shared<MockFlags>();
  CLI::App& command = *app.add_subcommand("mock", "Serve offline answers, with no model");
  add_seconds(command, "--first-token-delay", flags->offline.first_token_delay,
              "Before the first token");
  add_seconds(command, "--token-delay", flags->offline.token_delay, "Before each later token");
  flags->server.add_to(command);
  command.footer(
      "With COCHAT_RELAY_KEY set, callers must send it as their key.\n\n"
      "Example:\n  cochat mock --listen 127.0.0.1:8080 --token-delay 0.02");
  return {&command, [flags] { return run_mock(*flags); }};
}

}  // namespace cochat::cli
