// Streams an answer over loopback from a server in the same process, which links every layer.

#include <boost/asio/io_context.hpp>
#include <cochat/cochat.hpp>
#include <exception>
#include <iostream>
#include <memory>

namespace asio = boost::asio;

asio::awaitable<void> print_answer(cochat::Server& server) {
  cochat::ClientConfig config;
  config.base_url = server.url();
  const cochat::Client client(co_await asio::this_coro::executor, config);
  const cochat::ChatRequest request("any", {cochat::Message::user("Hello")});
  COCHAT_FOR_CO_AWAIT(const cochat::ChatChunk& chunk, client.stream(request)) {
    std::cout << chunk.text();
  }
  server.stop();
}

int main() {
  asio::io_context io;
  cochat::DryRunConfig offline;
  offline.script.emplace_back("The package works.");
  const cochat::Client backend(std::make_shared<cochat::DryRunBackend>(offline));
  cochat::Server server(io.get_executor(), backend);
  asio::co_spawn(io, print_answer(server), [](const std::exception_ptr& failure) {
    if (failure) std::rethrow_exception(failure);
  });
  io.run();
}
