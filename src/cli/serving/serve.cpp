#include "cli/serving/serve.hpp"

#include <algorithm>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>
#include <charconv>
#include <cochat/text.hpp>
#include <csignal>
#include <filesystem>
#include <list>
#include <mutex>
#include <string_view>
#include <thread>
#include <utility>

#include "cli/common/flags.hpp"
#include "cli/common/input.hpp"
#include "cli/common/process.hpp"
#include "cli/common/terminal.hpp"
#include "cli/serving/call_log.hpp"
#include "cli/serving/metrics.hpp"
#include "platform/environment.hpp"
#include "platform/path.hpp"
#include "platform/program.hpp"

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

/// The message of an error of the server's, for one who has only the command.
std::string in_own_terms(const Error& error, const Service& service) {
  const std::string& param = error.details().param;
  if (param == "callers") return service.config_path.value_or("") + ": " + error.what();
  return error.what() + std::string(param == "key" ? "; set COCHAT_RELAY_KEY" : "");
}

std::optional<double> cost_of(const ServedCall& call, const PriceTable& prices) {
  if (!call.end.usage) return std::nullopt;
  // The name that was sent may be an alias or a deployment.
  const bool is_priced = prices.find(call.sent_model) != nullptr;
  return prices.cost(is_priced ? call.sent_model : call.end.model, *call.end.usage);
}

boost::json::object failed_reload(const std::string& cause) {
  return {{"reload", "failed"}, {"message", printable(cause)}};
}

/// A server with its threads, log and metrics.
class Host {
 public:
  Host(const ServerFlags& flags, const Service& service) : flags_(&flags), service_(&service) {
    if (platform::reload_signal) hang_ups_.add(*platform::reload_signal);
    const unsigned threads =
        flags.threads != 0 ? flags.threads : std::thread::hardware_concurrency();
    executors_.emplace_back(io_.get_executor());
    for (unsigned i = 1; i < threads; ++i)
      executors_.emplace_back(others_.emplace_back().io.get_executor());
  }

  void run(ServerConfig config) {
    listen(std::move(config));
    wait_for_reload();
    const auto watch = platform::on_interrupt(io_, [this] {
      hang_ups_.cancel();
      server_->stop(flags_->grace);
    });
    // A server whose output is closed can still serve.
    (void)platform::write_all(stdout, "listening on " + server_->url() + '\n',
                              [] { return platform::interrupt_signal() != 0; });
    io_.run();
    for (ServingThread& other : others_) other.finish();
    hang_ups_.clear();
    // The log may take a moment yet.
    if (platform::reload_signal) std::signal(*platform::reload_signal, SIG_IGN);
  }

 private:
  void listen(ServerConfig config) try {
    for (const auto& [asked, sent] : config.model_map) metrics_.know({asked});
    config.metrics = [this](const ServerLoad& load) { return metrics_.text(load); };
    config.on_call = [this](const ServedCall& call) {
      const std::optional<double> cost = cost_of(call, service_->prices);
      metrics_.add(call, cost);
      if (!flags_->quiet) log_.add(call, cost);
    };
    config.is_ready = [this] {
      const std::lock_guard lock(mutex_);
      return !is_ready_ || is_ready_();
    };
    const Setup setup = service_->make_setup(executors_);
    for (const std::string& warning : setup.warnings) print_error("warning: " + warning);
    config.callers = setup.callers;
    server_.emplace(executors_[0], setup.clients[0], std::move(config));
    for (std::size_t i = 1; i < executors_.size(); ++i)
      server_->add_worker(executors_[i], setup.clients[i]);
    follow(setup);
  } catch (const Error& error) {
    throw UsageError(in_own_terms(error, *service_));
  }

  void follow(const Setup& setup) {
    metrics_.know(setup.models);
    const std::lock_guard lock(mutex_);
    is_ready_ = setup.is_ready;
  }

  void wait_for_reload() {
    hang_ups_.async_wait([this](boost::system::error_code error, int) {
      if (error || platform::interrupt_signal() != 0) return;
      log_.add(reload());
      wait_for_reload();
    });
  }

  /// Returns the log's line about it.
  boost::json::object reload() try {
    const std::optional<std::string>& path = service_->config_path;
    if (!path) return failed_reload("there is no --config to read");
    if (*path == "-" || is_other(path_of(*path)))
      return failed_reload(*path + " can be read only once");
    const Setup setup = service_->make_setup(executors_);
    server_->reload(setup.clients, setup.callers);
    follow(setup);
    boost::json::object line{{"reload", "done"}};
    if (!setup.warnings.empty())
      line["warnings"] = boost::json::array(setup.warnings.begin(), setup.warnings.end());
    return line;
  } catch (const Error& error) {
    return failed_reload(in_own_terms(error, *service_));
  } catch (const std::exception& error) {
    return failed_reload(error.what());
  }

  const ServerFlags* flags_;
  const Service* service_;
  asio::io_context io_{1};
  asio::signal_set hang_ups_{io_};
  Metrics metrics_;
  CallLog log_;
  std::list<ServingThread> others_;
  std::vector<asio::any_io_executor> executors_;
  std::mutex mutex_;
  std::function<bool()> is_ready_;  // It may hold a client, which must not outlive its context.
  std::optional<Server> server_;
};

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
  config.key = platform::variable("COCHAT_RELAY_KEY").value_or(config.key);
  config.times.hold_head = std::min(config.times.hold_head, config.times.keep_alive);
  return config;
}

int serve(const ServerFlags& flags, ServerConfig config, const Service& service) {
  platform::tune_allocator();
  prepare_for_many_calls();
  Host(flags, service).run(std::move(config));
  return platform::interrupt_signal() == SIGINT ? interrupted : success;
}

}  // namespace cochat::cli
