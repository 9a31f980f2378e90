#include <boost/asio/io_context.hpp>
#include <cochat/cochat.hpp>
#include <iostream>

namespace asio = boost::asio;

asio::awaitable<void> greet() {
  // OPENAI_BASE_URL, OPENAI_API_KEY and OPENAI_MODEL say whom to ask.
  cochat::Client client(co_await asio::this_coro::executor, cochat::ClientConfig::from_env());
  cochat::ChatRequest request;
  request.messages = {cochat::Message::user("Say hello in three languages.")};

  COCHAT_FOR_CO_AWAIT(const cochat::ChatChunk& chunk, client.stream(request)) {
    std::cout << cochat::printable(chunk.text()) << std::flush;
  }
  std::cout << '\n';
}

int main() try {
  asio::io_context io;
  asio::co_spawn(io, greet(), [](const std::exception_ptr& failure) {
    if (failure) std::rethrow_exception(failure);
  });
  io.run();
} catch (const cochat::Error& error) {
  std::cerr << error << '\n';
  return 1;
}
