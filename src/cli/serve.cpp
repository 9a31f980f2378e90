#include "serve.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>
#include <csignal>
#include <list>
#include <string_view>
#include <thread>
#include <utility>

#include "call_log.hpp"
#include "terminal.hpp"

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

/// A relayed call takes two descriptors, and the usual soft limit is 1,024.
void allow_all_descriptors() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

Server listen_on(boost::asio::io_context& io, Client client, ServerConfig config) {
  try {
    return {io.get_executor(), std::move(client), std::move(config)};
  } catch (const Error& error) {
    const std::string message = error.what();
    const bool needs_key = message.find("without a key") != std::string::npos;
    throw UsageError(message + (needs_key ? "; set COCHAT_RELAY_KEY" : ""));
  }
}

}  // namespace

int serve(const ServerFlags& flags, ServerConfig config, const MakeClient& make_client,
          PriceTable prices) {
  allow_all_descriptors();
  std::signal(SIGPIPE, SIG_IGN);  // The log's reader may go away.
  const CallLog log(std::move(prices));
  if (!flags.quiet) config.on_call = [&log](const ServedCall& call) { log.add(call); };

  const unsigned threads = flags.threads != 0 ? flags.threads : std::thread::hardware_concurrency();
  boost::asio::io_context io(1);
  std::list<ServingThread> others(std::max(threads, 1U) - 1);
  Server server = listen_on(io, make_client(io.get_executor()), std::move(config));
  for (ServingThread& other : others) {
    server.add_worker(other.io.get_executor(), make_client(other.io.get_executor()));
  }

  int status = success;
  boost::asio::signal_set signals(io, SIGINT, SIGTERM);
  signals.async_wait([&](const boost::system::error_code& error, int number) {
    if (error) return;
    if (number == SIGINT) status = interrupted;
    signals.clear();
    server.stop(flags.grace.value_or(default_grace));
  });
  write_now(stdout, "listening on " + server.url() + '\n');
  io.run();
  for (ServingThread& other : others) other.finish();
  return status;
}

}  // namespace cochat::cli
