#include "cli/serving/server_flags.hpp"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "cli/common/client_flags.hpp"

namespace cochat::cli {
namespace {

void parse_listen(std::string_view text, ServerConfig& config) {
  const std::size_t colon = text.rfind(':');
  const std::string_view port = text.substr(colon + 1);
  const auto [end, error] = std::from_chars(port.data(), port.data() + port.size(), config.port);
  std::string_view host = colon == std::string_view::npos ? "" : text.substr(0, colon);
  const bool has_brackets = host.starts_with('[') && host.ends_with(']');
  if (has_brackets) host = host.substr(1, host.size() - 2);
  if (error != std::errc() || end != port.data() + port.size() ||
      (!has_brackets && host.find(':') != std::string_view::npos)) {
    throw UsageError("--listen needs HOST:PORT, such as 127.0.0.1:8080 or [::1]:8080");
  }
  if (!host.empty()) config.address = host;
}

CLI::Option* add_size(CLI::App& command, const std::string& name, std::size_t& bytes,
                      const std::string& help) {
  return command.add_option(name, bytes, help)
      ->transform(CLI::AsSizeValue(false).description(""))
      ->check(CLI::Validator(CLI::PositiveNumber).description(""))
      ->type_name("SIZE");
}

}  // namespace

void ServerFlags::add_to(CLI::App& command) {
  const auto range = [](int low, int high) { return CLI::Range(low, high).description(""); };
  const std::vector<CLI::Option*> options{
      command.add_option("--listen", listen, "Port 0 picks a free one [127.0.0.1:8080]")
          ->type_name("HOST:PORT"),
      command.add_option("--threads", threads, "Threads that serve; 0 is one for each core [1]")
          ->check(range(0, 1024)),
      command.add_flag("-q,--quiet", quiet, "Do not log calls"),
      command.add_option("--cors", cors_origins, "Let this origin's pages call; may be repeated")
          ->type_name("ORIGIN")
          ->allow_extra_args(false),
      command.add_option("--max-connections", limits.connections, "Open at once [10000]")
          ->check(range(1, 100'000'000)),
      add_size(command, "--max-header", limits.header_bytes, "A request's head [64KiB]"),
      add_size(command, "--max-body", limits.body_bytes, "A request's body [32MiB]"),
      add_size(command, "--max-memory", limits.memory_bytes, "For all calls together [1GiB]"),
      add_seconds(command, "--request-timeout", request_time, "To send a request [60]"),
      add_seconds(command, "--stall-timeout", stall, "That a caller may read nothing [60]"),
      add_seconds(command, "--keep-alive", keep_alive, "Of silence before a comment is sent [15]"),
      add_seconds(command, "--grace", grace, "For running answers after SIGTERM [25]"),
  };
  for (CLI::Option* option : options) option->group("Listening");
}

ServerConfig ServerFlags::config() const {
  ServerConfig config;
  parse_listen(listen, config);
  if (const char* key = std::getenv("COCHAT_RELAY_KEY")) config.key = key;
  config.cors_origins = cors_origins;
  config.limits = limits;
  config.limits.request_time = request_time.value_or(limits.request_time);
  config.times.stall = stall.value_or(config.times.stall);
  config.times.keep_alive = keep_alive.value_or(config.times.keep_alive);
  config.times.hold_head = std::min(config.times.hold_head, config.times.keep_alive);
  return config;
}

}  // namespace cochat::cli
