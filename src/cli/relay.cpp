#include <map>
#include <memory>
#include <string>
#include <vector>

#include "client_flags.hpp"
#include "command.hpp"
#include "prices_flag.hpp"
#include "serve.hpp"

namespace cochat::cli {
namespace {

struct RelayFlags {
  ServerFlags server;
  ClientFlags upstream;
  PricesFlag prices;
  std::vector<std::string> mappings;
  bool no_usage = false;
};

std::map<std::string, std::string> parse_model_map(const std::vector<std::string>& mappings) {
  std::map<std::string, std::string> map;
  for (const std::string& mapping : mappings) {
    const std::size_t equals = mapping.find('=');
    if (equals == 0 || equals == std::string::npos || equals + 1 == mapping.size()) {
      throw UsageError("--map-model needs the form ASKED=SENT, not \"" + mapping + '"');
    }
    const std::string asked = mapping.substr(0, equals);
    if (!map.emplace(asked, mapping.substr(equals + 1)).second) {
      throw UsageError("--map-model has \"" + asked + "\" twice");
    }
  }
  return map;
}

int run_relay(const RelayFlags& flags) {
  ServerConfig config = flags.server.config();
  config.model_map = parse_model_map(flags.mappings);
  ClientConfig upstream = flags.upstream.config();
  upstream.include_usage = !flags.no_usage;
  upstream.reasoning_replay = ReasoningReplay::always;  // The caller has chosen what to send.
  const auto make_client = [&](const boost::asio::any_io_executor& executor) {
    return flags.upstream.client(executor, upstream);
  };
  return serve(flags.server, std::move(config), make_client, flags.prices.table());
}

}  // namespace

Command add_relay(CLI::App& app) {
  const auto flags = std::make_shared<RelayFlags>();
  CLI::App& command =
      *app.add_subcommand("relay", "Serve any provider's answers as clean OpenAI streams");
  command.add_option("--map-model", flags->mappings, "Rename a model; may be repeated")
      ->type_name("ASKED=SENT")
      ->allow_extra_args(false);
  command.add_flag("--no-usage", flags->no_usage, "For a provider that refuses stream_options");
  flags->prices.add_to(command);
  flags->server.add_to(command);
  flags->upstream.add_to(command);
  command.footer(
      "The provider's key comes from OPENAI_API_KEY. With COCHAT_RELAY_KEY set, callers must send\n"
      "that as their bearer key; without it, only a loopback address may be bound.\n\n"
      "Example:\n  cochat relay --base-url http://127.0.0.1:11434/v1 --map-model fast=llama3.2");
  return {&command, [flags] { return run_relay(*flags); }};
}

}  // namespace cochat::cli
