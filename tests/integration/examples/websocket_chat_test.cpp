#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/write.hpp>
#include <cochat/json.hpp>
#include <csignal>
#include <string>
#include <thread>
#include <vector>

#include "support/files.hpp"
#include "support/process.hpp"
#include "support/script_server.hpp"
#include "support/system.hpp"

namespace cochat::test::websocket_chat_test {

namespace asio = boost::asio;

/// A websocket client for messages of under 126 bytes, which spares the tests compiling Beast's.
class Caller {
 public:
  explicit Caller(unsigned short port) {
    socket_.connect({asio::ip::address_v4::loopback(), port});
    std::string head =
        "GET / HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\nConnection: upgrade\r\n"
        "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n";
    asio::write(socket_, asio::dynamic_buffer(head));
    asio::read_until(socket_, asio::dynamic_buffer(head), "\r\n\r\n");
    EXPECT_THAT(head, testing::StartsWith("HTTP/1.1 101"));
  }

  void send(const std::string& text) {
    const std::string head{'\x81', static_cast<char>(0x80 | text.size()), 0, 0, 0, 0};
    asio::write(socket_, asio::buffer(head + text));
  }

  std::string receive() {
    std::string head(2, '\0');
    asio::read(socket_, asio::buffer(head));
    std::string text(static_cast<unsigned char>(head[1]), '\0');
    asio::read(socket_, asio::buffer(text));
    return text;
  }

 private:
  asio::io_context io_;
  asio::ip::tcp::socket socket_{io_};
};

/// Says how many messages it got. It finishes only when asked to, and else waits for a hang-up.
void count_messages(Exchange& exchange) {
  const ChatRequest request = request_from_json(parse_json(exchange.request.body));
  exchange.begin();
  exchange.chunk(text_event(std::to_string(request.messages.size())));
  if (request.messages.back().content != "finish") return exchange.wait_for_close();
  exchange.chunk(done_event);
}

void converse(unsigned short port) {
  Caller caller(port);
  caller.send("finish");
  EXPECT_EQ(caller.receive(), R"({"text":"1"})");
  EXPECT_EQ(caller.receive(), R"({"end":"finished"})");

  caller.send("go on until I stop you");
  EXPECT_EQ(caller.receive(), R"({"text":"3"})");
  caller.send("/stop");
  EXPECT_EQ(caller.receive(), R"({"end":"cancelled"})");

  caller.send("go on until my next question");
  EXPECT_EQ(caller.receive(), R"({"text":"5"})");
  caller.send("go on until I hang up");
  EXPECT_EQ(caller.receive(), R"({"end":"cancelled"})");
  EXPECT_EQ(caller.receive(), R"({"text":"7"})");
}

TEST(WebsocketChat, StopsAndHangsUpOnFourThreads) {
  const ScriptServer server(count_messages);
  Process service({program_path("websocket_chat"), "0"},
                  {{"OPENAI_BASE_URL", server.url()}, {"OPENAI_MODEL", "m"}});
  const std::string line = service.wait_for_out("\n");
  const auto port = static_cast<unsigned short>(std::stoi(line.substr(line.rfind(':') + 1)));

  constexpr std::size_t callers = 16;
  std::vector<std::jthread> threads(callers);
  for (std::jthread& each : threads) each = std::jthread(converse, port);
  threads.clear();
  server.wait_for_closed(4 * callers);
  EXPECT_EQ(server.requests().size(), 4 * callers);

  Caller in_mid_answer(port);
  in_mid_answer.send("go on until the service ends");
  EXPECT_EQ(in_mid_answer.receive(), R"({"text":"1"})");
  service.signal(is_windows ? SIGINT : SIGTERM);
  const Finished end = service.finish();
  EXPECT_EQ(end.status, 0);
  EXPECT_EQ(end.err, "");
}

}  // namespace cochat::test::websocket_chat_test
