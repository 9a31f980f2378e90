// A call with a rate limit, a circuit breaker and a deadline, that keeps a partial answer.

#include <boost/asio/io_context.hpp>
#include <cochat/cochat.hpp>
#include <iostream>

namespace asio = boost::asio;

asio::awaitable<void> ask(cochat::Client direct) {
  cochat::RateLimitConfig limit;
  limit.requests_per_minute = 500;
  limit.tokens_per_minute = 200'000;
  const auto client = cochat::with_rate_limit(cochat::with_circuit_breaker(direct), limit);

  cochat::CallOptions options;
  options.timeouts.total = std::chrono::minutes(2);
  options.observer.on_retry = [](const cochat::RetryInfo& retry) {
    std::cerr << "retry in " << retry.delay.count() << " ms after " << retry.error << '\n';
  };

  const cochat::ChatRequest request("", {cochat::Message::user("Tell me a long story.")});
  cochat::Accumulator answer;
  try {
    COCHAT_FOR_CO_AWAIT(const cochat::ChatChunk& chunk, client.stream(request, options)) {
      answer.add(chunk);
    }
  } catch (const cochat::Error& error) {
    std::cerr << error << (error.retryable() ? " (worth trying again)\n" : "\n");
  }
  std::cout << cochat::printable(answer.completion().text()) << '\n';  // Whole or partial.
}

int main() try {
  asio::io_context io;
  const cochat::Client client(io.get_executor(), cochat::ClientConfig::from_env());
  asio::co_spawn(io, ask(client), [](const std::exception_ptr& failure) {
    if (failure) std::rethrow_exception(failure);
  });
  io.run();
} catch (const cochat::Error& error) {
  std::cerr << error << '\n';
  return 1;
}
