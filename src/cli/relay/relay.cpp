#include <map>
#include <memory>
#include <string>
#include <vector>

#include "cli/common/client_flags.hpp"
#include "cli/common/flags.hpp"
#include "cli/common/input.hpp"
#include "cli/relay/config_file.hpp"
#include "cli/serving/serve.hpp"

namespace cochat::cli {
namespace {

struct RelayFlags {
  ServerFlags server;
  ClientFlags upstream;
  PricesFlag prices;
  std::optional<std::string> config_path;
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

RelayConfig config_of(const RelayFlags& flags, const ClientConfig& settings) {
  if (flags.config_path)
    return read_config(*flags.config_path, settings, parse_model_map(flags.mappings));
  // A single upstream is a router with one route. It refuses no call, as no other could take it.
  RelayConfig only;
  only.routing.fail_fast = false;
  only.upstreams[flags.upstream.dry_run ? "dry-run" : ""] = settings;
  return only;
}

/// Each thread has its own clients, and shares what it learns of the routes with `sibling`.
std::shared_ptr<Router> make_router(const RelayFlags& flags, const RelayConfig& config,
                                    const boost::asio::any_io_executor& executor,
                                    const std::shared_ptr<Router>& sibling) {
  RouterConfig routing = config.routing;
  std::vector<Client> clients;
  for (const auto& [name, settings] : config.upstreams) {
    try {
      clients.push_back(flags.upstream.upstream(executor, settings));
    } catch (const UsageError& error) {
      if (!flags.config_path) throw;
      throw UsageError(*flags.config_path + ": upstreams." + name + ": " + error.what());
    }
    routing.upstreams.emplace_back(name, clients.back());
  }
  return sibling ? std::make_shared<Router>(*sibling, clients)
                 : std::make_shared<Router>(std::move(routing));
}

Setup make_setup(const RelayFlags& flags, ClientConfig settings,
                 const std::vector<boost::asio::any_io_executor>& executors) {
  const Observer observer = std::exchange(settings.observer, {});  // All attempts are one call.
  const RelayConfig config = config_of(flags, settings);
  Setup setup{.clients = {}, .callers = config.callers, .warnings = config.warnings};
  if (!flags.config_path) setup.models = {settings.model};
  for (const auto& [name, routes] : config.routing.models) setup.models.insert(name);

  std::shared_ptr<Router> first;
  for (const boost::asio::any_io_executor& executor : executors) {
    const auto make = [&] {
      const std::shared_ptr<Router> router = make_router(flags, config, executor, first);
      if (!first) first = router;
      return Client(router, observer);
    };
    setup.clients.push_back(flags.upstream.recorded(make, observer));
  }
  if (first) setup.is_ready = [first] { return first->is_ready(); };
  return setup;
}

int run_relay(const RelayFlags& flags) {
  ServerConfig config = flags.server.config();
  config.model_map = parse_model_map(flags.mappings);
  ClientConfig upstream = flags.upstream.config();
  upstream.include_usage = !flags.no_usage;
  upstream.reasoning_replay = ReasoningReplay::always;  // The caller has chosen what to send.
  Service service;
  service.prices = flags.prices.table();
  service.config_path = flags.config_path;
  service.make_setup = [&](const std::vector<boost::asio::any_io_executor>& executors) {
    return make_setup(flags, upstream, executors);
  };
  return serve(flags.server, std::move(config), service);
}

}  // namespace

Command add_relay(CLI::App& app) {
  const auto flags = std::make_shared<RelayFlags>();
  CLI::App& command = *app.add_subcommand("relay", "Serve any client from any provider");
  CLI::Option* const config =
      command
          .add_option("--config", flags->config_path, "Upstreams and callers; SIGHUP rereads it")
          ->type_name("FILE");
  command.add_option("--map-model", flags->mappings, "Rename a model; may be repeated")
      ->type_name("ASKED=SENT")
      ->allow_extra_args(false);
  command.add_flag("--no-usage", flags->no_usage, "For a provider that refuses stream_options");
  flags->prices.add_to(command);
  flags->server.add_to(command);
  flags->upstream.add_to(command);
  config->excludes("--base-url", "--api", "--cloud", "--key-command", "--model");
  command.footer(
      "The provider's key comes from its variable, such as OPENAI_API_KEY, or with --config from\n"
      "each upstream's key_env or key_command. With COCHAT_RELAY_KEY or the file's callers, every\n"
      "call needs one of their keys; with neither, only a loopback address may be bound.\n\n"
      "Example:\n  cochat relay --base-url http://127.0.0.1:11434/v1 --map-model fast=llama3.2\n\n"
      "A file for --config:\n"
      R"(  {"upstreams": {"local": {"base_url": "http://127.0.0.1:8000/v1"},
                 "claude": {"base_url": "https://api.anthropic.com/v1", "api": "messages",
                            "key_env": "ANTHROPIC_API_KEY"}},
   "models": {"fast": [{"upstream": "local", "model": "qwen"},
                       {"upstream": "claude", "model": "claude-sonnet-5", "tier": 1}]},
   "callers": {"ci": {"key_env": "CI_KEY", "models": ["fast"], "rpm": 60}}})");
  return {&command, [flags] { return run_relay(*flags); }};
}

}  // namespace cochat::cli
