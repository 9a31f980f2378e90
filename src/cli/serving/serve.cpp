#include "cli/serving/serve.hpp"

#include <unistd.h>

#include <algorithm>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <csignal>
#include <list>
#include <string_view>
#include <thread>
#include <utility>

#include "cli/common/descriptors.hpp"
#include "cli/common/interrupt.hpp"
#include "cli/common/terminal.hpp"
#include "cli/serving/allocator.hpp"
#include "cli/serving/call_log.hpp"
#include "cli/serving/metrics.hpp"

namespace cochat::cli {
namespace {

/// Ends before the 30 s after which Kubernetes kills a process.
constexpr std::chrono::seconds default_grace{25};

/// A context with a thread of its own, which is joined on destruction.
struct ServingThread {
  ServingThread() = default;
  ServingThread(const ServingThread&) = delete;
  ServingThread& operator=(const ServingThread&) = delete;
  ~ServingThread() { finish(); }

  void finish() {
    work.reset();
    if (thread.joinable()) thread.join();
  }

  boost::asio::io_context io{1};
  boost::asio::executor_work_guard<boost::asio::io_context::executor_type> work{io.get_executor()};
  std::thread thread{[this] { io.run(); }};
};

Server listen_on(boost::asio::io_context& io, Client client, ServerConfig config) {
  try {
    return {io.get_executor(), std::move(client), std::move(config)};
  } catch (const Error& error) {
    const bool needs_key = error.details().param == "key";
    throw UsageError(error.what() + std::string(needs_key ? "; set COCHAT_RELAY_KEY" : ""));
  }
}

}  // namespace

int serve(const ServerFlags& flags, ServerConfig config, Offer offer) {
  tune_allocator_for_serving();
  raise_descriptor_limit();       // A relayed call takes two.
  std::signal(SIGPIPE, SIG_IGN);  // The log's reader may go away.
  for (const auto& [asked, sent] : config.model_map) offer.models.insert(asked);
  Metrics metrics(offer.models);
  const CallLog log;
  config.metrics = [&metrics](const ServerLoad& load) { return metrics.text(load); };
  config.on_call = [&](const ServedCall& call) {
    const std::optional<Usage>& usage = call.end.usage;
    const auto cost = usage ? offer.prices.cost(call.sent_model, *usage) : std::nullopt;
    metrics.add(call, cost);
    if (!flags.quiet) log.add(call, cost);
  };

  const unsigned threads = flags.threads != 0 ? flags.threads : std::thread::hardware_concurrency();
  boost::asio::io_context io(1);
  std::list<ServingThread> others(std::max(threads, 1U) - 1);
  Server server = listen_on(io, offer.make_client(io.get_executor()), std::move(config));
  for (ServingThread& other : others) {
    server.add_worker(other.io.get_executor(), offer.make_client(other.io.get_executor()));
  }

  const auto watch = on_interrupt(io, [&] { server.stop(flags.grace.value_or(default_grace)); });
  // A server whose output is closed can still serve.
  write_all(STDOUT_FILENO, "listening on " + server.url() + '\n',
            [] { return interrupt_signal() != 0; });
  io.run();
  for (ServingThread& other : others) other.finish();
  return interrupt_signal() == SIGINT ? interrupted : success;
}

}  // namespace cochat::cli
