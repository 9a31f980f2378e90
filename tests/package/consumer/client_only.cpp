// Uses the client and nothing else.

#include <boost/asio/io_context.hpp>
#include <cochat/cochat.hpp>
#include <iostream>
#include <memory>

int main() {
  boost::asio::io_context io;
  cochat::ClientConfig config;
  config.base_url = "http://127.0.0.1:1";
  const cochat::Client never_called(io.get_executor(), config);  // It links the transport.

  cochat::DryRunConfig offline;
  offline.script.emplace_back("The package works.");
  const cochat::Client client(std::make_shared<cochat::DryRunBackend>(offline));
  const cochat::ChatRequest request({cochat::Message::user("Hello")});
  for (const cochat::ChatChunk& chunk : cochat::blocking_range(client.stream(request))) {
    std::cout << chunk.text();
  }
}
