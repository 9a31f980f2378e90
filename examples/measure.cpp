// Times one streamed answer, and then twenty under load. The server comes from OPENAI_BASE_URL,
// OPENAI_API_KEY and OPENAI_MODEL.

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <chrono>
#include <cochat/cochat.hpp>
#include <exception>
#include <iostream>
#include <vector>

namespace asio = boost::asio;
using namespace std::chrono_literals;

asio::awaitable<void> measure() {
  cochat::Client client(co_await asio::this_coro::executor, cochat::ClientConfig::from_env());
  cochat::ChatRequest request("", {cochat::Message::user("How does rain form?")});
  request.max_tokens = 40;

  const auto show = [](const cochat::Timing& timing) {
    if (!timing.first_token) return;
    std::cout << "\nfirst token after " << *timing.first_token / 1.0ms << " ms, "
              << timing.output_tokens() << " tokens in " << timing.latency / 1.0ms << " ms\n";
  };
  COCHAT_FOR_CO_AWAIT(const cochat::ChatChunk& chunk, cochat::timed(client.stream(request), show)) {
    std::cout << cochat::printable(chunk.text()) << std::flush;
  }

  cochat::ProfileOptions options;
  options.requests = 20;
  options.concurrency = 4;
  options.max_first_token = 500ms;
  const std::vector<cochat::ChatRequest> requests{request};
  const cochat::ProfileReport report = co_await cochat::profile(client, requests, options);
  std::cout << report.records.size() << " calls, " << report.failed << " failed; p90 first token "
            << report.first_token.percentile(90).count() << " ms; goodput "
            << report.goodput_per_second << "/s\n";
}

int main() {
  int status = 0;
  asio::io_context io;
  asio::co_spawn(io, measure(), [&status](const std::exception_ptr& failure) {
    if (!failure) return;
    std::cerr << cochat::Error::from(failure) << '\n';
    status = 1;
  });
  io.run();
  return status;
}
