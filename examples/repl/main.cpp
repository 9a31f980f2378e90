// A chat in the terminal. This file chooses the server and reads lines, session.cpp holds the
// conversation and the commands, answer.cpp streams one answer, and mcp_tools.cpp adds the tools
// of MCP servers.

#include <boost/asio/io_context.hpp>
#include <chrono>
#include <cochat/budget.hpp>
#include <cochat/dry_run.hpp>
#include <cochat/recording.hpp>
#include <cochat/server.hpp>
#include <cochat/shared_key.hpp>
#include <cochat/text.hpp>
#include <cstdlib>
#include <exception>
#include <iostream>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "flags.hpp"
#include "line_reader.hpp"
#include "mcp_tools.hpp"
#include "session.hpp"

namespace {

constexpr const char* default_model = "gpt-6-luna";

bool is_set(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && *value != '\0';
}

bool names_a_server(const cochat::ClientConfig& config) {
  const bool has_key = !config.api_key.empty() || !config.bearer_token.empty();
  if (has_key || config.cloud_account.cloud != cochat::Cloud::none) return true;
  if (config.api == cochat::Api::gemini) return is_set("GOOGLE_GEMINI_BASE_URL");
  return is_set("OPENAI_BASE_URL") ||
         (config.api == cochat::Api::messages && is_set("ANTHROPIC_BASE_URL"));
}

/// The mock: cochat's server over its dry-run backend, on a free port of 127.0.0.1.
cochat::Server start_mock(boost::asio::io_context& io, bool is_watched) {
  cochat::DryRunConfig config;
  config.token_delay = std::chrono::milliseconds(is_watched ? 30 : 0);
  return {io.get_executor(), cochat::Client(std::make_shared<cochat::DryRunBackend>(config))};
}

int chat(const repl::Flags& flags) {
  boost::asio::io_context io;
  repl::LineReader input;
  cochat::ClientConfig config = cochat::ClientConfig::from_env();
  if (flags.key_command) config.api_key_provider = cochat::key_from_command(*flags.key_command);
  std::optional<cochat::Server> mock;
  if (flags.replay) {
    std::cerr << "Offline: the replies come from " << cochat::printable(*flags.replay) << ".\n";
  } else if (!flags.key_command && !names_a_server(config)) {
    config.api = cochat::Api::chat_completions;
    config.base_url = mock.emplace(start_mock(io, input.is_terminal())).url();
    config.model = "dry-run";
    std::cerr << "Offline: no model is answering. The replies come from cochat's mock server.\n"
                 "Set OPENAI_API_KEY or OPENAI_BASE_URL to talk to a real one.\n";
  } else if (config.model.empty() && config.base_url == cochat::ClientConfig().base_url) {
    config.model = default_model;
  }

  cochat::Client client =
      flags.replay ? cochat::replay(*flags.replay) : cochat::Client(io.get_executor(), config);
  if (flags.record) client = cochat::with_recording(client, *flags.record);
  if (flags.budget) client = cochat::with_budget(client, cochat::Budget::dollars(*flags.budget));
  std::optional<repl::McpTools> mcp;
  if (flags.mcp) mcp.emplace(flags, config, input);
  repl::Session session(io, client, config.model, flags, mcp ? &*mcp : nullptr);
  if (input.is_terminal()) {
    std::cerr << "/help lists the commands. Ctrl-C stops an answer, and Ctrl-D leaves.\n";
  }
  while (const std::optional<std::string> entry = input.read()) {
    session.handle(*entry);
    if (session.has_quit()) break;
  }
  return session.has_failed() && !input.is_terminal() ? 1 : 0;
}

}  // namespace

int main(int argc, char** argv) try {
  const repl::Flags flags(std::span(argv, argc).subspan(1));
  if (!flags.wants_help) return chat(flags);
  std::cout << repl::usage;
} catch (const std::exception& error) {
  std::cerr << "error: " << cochat::printable(error.what()) << '\n';
  return 2;
}
