#include "cli/serving/serve.hpp"

#include <unistd.h>

#include <algorithm>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <charconv>
#include <csignal>
#include <cstdlib>
#include <list>
#include <string_view>
#include <thread>
#include <utility>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "cli/common/flags.hpp"
#include "cli/common/input.hpp"
#include "cli/common/process.hpp"
#include "cli/common/terminal.hpp"
#include "cli/serving/call_log.hpp"
#include "cli/serving/metrics.hpp"

namespace cochat::cli {
namespace {

namespace asio = boost::asio;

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

/// Makes freed memory go back to the system, so that a server stays within its bound.
void tune_allocator() {
#ifdef __GLIBC__
  // By default glibc raises these whenever a large block is freed, and then each thread keeps as
  // much as it ever needed.
  mallopt(M_MMAP_THRESHOLD, 1 << 20);
  mallopt(M_TRIM_THRESHOLD, 4 << 20);
  mallopt(M_ARENA_MAX, 1);
#endif
}

/// A context with a thread of its own, which is joined on destruction.
struct ServingThread {
  ~ServingThread() { finish(); }

  void finish() {
    work.reset();
    if (thread.joinable()) thread.join();
  }

  asio::io_context io{1};
  asio::executor_work_guard<asio::io_context::executor_type> work{io.get_executor()};
  std::thread thread{[this] { io.run(); }};
};

Server listen_on(asio::io_context& io, Client client, ServerConfig config) {
  try {
    return {io.get_executor(), std::move(client), std::move(config)};
  } catch (const Error& error) {
    const bool needs_key = error.details().param == "key";
    throw UsageError(error.what() + std::string(needs_key ? "; set COCHAT_RELAY_KEY" : ""));
  }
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
      command
          .add_option("--cors", given.cors_origins, "Let this origin's pages call; may be repeated")
          ->type_name("ORIGIN")
          ->allow_extra_args(false),
      command.add_option("--max-connections", given.limits.connections, "Open at once [10000]")
          ->check(range(1, 100'000'000)),
      add_size(command, "--max-header", given.limits.header_bytes, "A request's head [64KiB]"),
      add_size(command, "--max-body", given.limits.body_bytes, "A request's body [32MiB]"),
      add_size(command, "--max-memory", given.limits.memory_bytes, "For all calls together [1GiB]"),
      add_seconds(command, "--request-timeout", given.limits.request_time,
                  "To send a request [60]"),
      add_seconds(command, "--stall-timeout", given.times.stall,
                  "That a caller may read nothing [60]"),
      add_seconds(command, "--keep-alive", given.times.keep_alive,
                  "Of silence before a comment is sent [15]"),
      add_seconds(command, "--grace", grace, "For running answers after SIGTERM [25]"),
  };
  for (CLI::Option* option : options) option->group("Listening");
}

ServerConfig ServerFlags::config() const {
  ServerConfig config = given;
  parse_listen(listen, config);
  if (const char* key = std::getenv("COCHAT_RELAY_KEY")) config.key = key;
  config.times.hold_head = std::min(config.times.hold_head, config.times.keep_alive);
  return config;
}

int serve(const ServerFlags& flags, ServerConfig config, Service service) {
  tune_allocator();
  prepare_for_many_calls();
  for (const auto& [asked, sent] : config.model_map) service.models.insert(asked);
  Metrics metrics(service.models);
  const CallLog log;
  config.metrics = [&metrics](const ServerLoad& load) { return metrics.text(load); };
  config.on_call = [&](const ServedCall& call) {
    const std::optional<Usage>& usage = call.end.usage;
    // The name that was sent may be an alias or a deployment.
    const bool is_priced = usage && service.prices.find(call.sent_model) != nullptr;
    const auto cost =
        usage ? service.prices.cost(is_priced ? call.sent_model : call.end.model, *usage)
              : std::nullopt;
    metrics.add(call, cost);
    if (!flags.quiet) log.add(call, cost);
  };

  const unsigned threads = flags.threads != 0 ? flags.threads : std::thread::hardware_concurrency();
  asio::io_context io(1);
  std::list<ServingThread> others(std::max(threads, 1U) - 1);
  Server server = listen_on(io, service.make_client(io.get_executor()), std::move(config));
  for (ServingThread& other : others) {
    server.add_worker(other.io.get_executor(), service.make_client(other.io.get_executor()));
  }

  const auto watch = on_interrupt(io, [&] { server.stop(flags.grace); });
  // A server whose output is closed can still serve.
  write_all(STDOUT_FILENO, "listening on " + server.url() + '\n',
            [] { return interrupt_signal() != 0; });
  io.run();
  for (ServingThread& other : others) other.finish();
  return interrupt_signal() == SIGINT ? interrupted : success;
}

}  // namespace cochat::cli
