#pragma once

#include <array>
#include <boost/asio/ip/tcp.hpp>
#include <string>

#include "calls.hpp"
#include "sockets.hpp"

namespace cochat::test {

/// A loopback port that the test serves by hand, to stop a call in any phase.
class RawListener {
 public:
  using tcp = asio::ip::tcp;

  explicit RawListener(const std::string& address = "127.0.0.1", unsigned short port = 0) {
    acceptor_.open(tcp::v4());
    acceptor_.set_option(tcp::acceptor::receive_buffer_size(4096));
    acceptor_.bind({asio::ip::make_address(address), port});
    acceptor_.listen(0);
  }

  std::string url(const std::string& scheme = "http") const {
    return scheme + "://127.0.0.1:" + std::to_string(acceptor_.local_endpoint().port());
  }

  /// Fills the queue of the port, so that the next attempt to connect hangs.
  void clog() {
    filler_.connect(acceptor_.local_endpoint());
    is_readable(acceptor_.native_handle(), -1);
  }

  /// Runs `client` until it has connected and sent something.
  void accept(asio::io_context& client) {
    run_until_readable(client, acceptor_.native_handle());
    peer_ = acceptor_.accept();
    run_until_readable(client, peer_.native_handle());
  }

  void send(std::string_view bytes) { peer_.send(asio::buffer(bytes)); }

  /// Blocks until the client has closed its end, and returns how many bytes it sent.
  std::size_t wait_for_close() {
    std::array<char, 65536> buffer{};
    std::size_t total = 0;
    for (boost::system::error_code end; !end;) total += peer_.read_some(asio::buffer(buffer), end);
    return total;
  }

 private:
  static void run_until_readable(asio::io_context& client, std::intptr_t socket) {
    client.restart();
    while (!is_readable(socket, 0)) client.run_one_for(1ms);
  }

  asio::io_context io_;
  tcp::acceptor acceptor_{io_};
  tcp::socket filler_{io_};
  tcp::socket peer_{io_};
};

}  // namespace cochat::test
