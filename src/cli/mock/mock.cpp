#include <cochat/dry_run.hpp>
#include <memory>

#include "cli/common/client_flags.hpp"
#include "cli/common/command.hpp"
#include "cli/serving/serve.hpp"

namespace cochat::cli {
namespace {

struct MockFlags {
  ServerFlags server;
  std::optional<std::chrono::milliseconds> first_token_delay;
  std::optional<std::chrono::milliseconds> token_delay;
};

int run_mock(const MockFlags& flags) {
  DryRunConfig offline;
  offline.first_token_delay = flags.first_token_delay.value_or(offline.first_token_delay);
  offline.token_delay = flags.token_delay.value_or(offline.token_delay);
  offline.max_recorded_calls = 0;
  Offer offer;
  offer.models = {offline.model};
  offer.make_client = [&offline](const boost::asio::any_io_executor&) {
    return Client(std::make_shared<DryRunBackend>(offline));
  };
  return serve(flags.server, flags.server.config(), std::move(offer));
}

}  // namespace

Command add_mock(CLI::App& app) {
  const auto flags = std::make_shared<MockFlags>();
  CLI::App& command = *app.add_subcommand("mock", "Serve offline answers, with no model");
  add_seconds(command, "--first-token-delay", flags->first_token_delay, "Before the first token");
  add_seconds(command, "--token-delay", flags->token_delay, "Before each later token");
  flags->server.add_to(command);
  command.footer(
      "With COCHAT_RELAY_KEY set, callers must send it as their key.\n\n"
      "Example:\n  cochat mock --listen 127.0.0.1:8080 --token-delay 0.02");
  return {&command, [flags] { return run_mock(*flags); }};
}

}  // namespace cochat::cli
