// One answer for two consumers, through Asio's channels: one shows it and one gathers it.

#include <boost/asio/detached.hpp>
#include <boost/asio/experimental/channel.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/use_future.hpp>
#include <cochat/cochat.hpp>
#include <iostream>

namespace asio = boost::asio;
using Stream = cochat::async_generator<cochat::ChatChunk>;

// A message is what a pull gives: a failure, a chunk, or neither at the end.
using Item = std::optional<cochat::ChatChunk>;
using Channel = asio::experimental::channel<void(std::exception_ptr, Item)>;

asio::awaitable<void> broadcast(Stream stream, std::span<Channel> channels) {
  Item item;
  do {
    std::exception_ptr failure;
    try {
      item = co_await stream.next();
    } catch (...) {
      failure = std::current_exception();
      item.reset();
    }
    for (Channel& each : channels) co_await each.async_send(failure, item, asio::use_awaitable);
  } while (item);
}

Stream receive(Channel& channel) {
  while (Item item = co_await channel.async_receive(asio::deferred)) co_yield std::move(*item);
}

asio::awaitable<void> show(Stream stream) {
  COCHAT_FOR_CO_AWAIT(const cochat::ChatChunk& chunk, stream) {
    std::cout << cochat::printable(chunk.text()) << std::flush;
  }
}

int main() try {
  asio::io_context io;
  const cochat::Client client(io.get_executor(), cochat::ClientConfig::from_env());
  const cochat::ChatRequest request({cochat::Message::user("Tell me a short story.")});

  std::array channels{Channel(io, 16), Channel(io, 16)};
  asio::co_spawn(io, broadcast(client.stream(request), channels), asio::detached);
  auto shown = asio::co_spawn(io, show(receive(channels[0])), asio::use_future);
  auto gathered = asio::co_spawn(io, cochat::collect(receive(channels[1])), asio::use_future);
  io.run();

  shown.get();
  std::cout << "\n(" << gathered.get().text().size() << " bytes)\n";
} catch (const cochat::Error& error) {
  std::cerr << error << '\n';
  return 1;
}
