#include "support/calls.hpp"
#include "support/system.hpp"

namespace cochat::test::blocking_test {

TEST(BlockingLoop, ReusesTheClientsConnectionAndHangsUpWhenItIsLeft) {
  const ScriptServer server([](Exchange& exchange) {
    if (exchange.number < 3) return answer_with("Seven.")(exchange);
    stall_after(text_event("Sev"))(exchange);
  });
  asio::io_context never_run;
  const Client client(never_run.get_executor(), server.config());
  std::string text;
  for (int call = 1; call <= 3; ++call) {
    for (const ChatChunk& chunk : blocking_range(client.stream(question()))) {
      text += chunk.text();
      if (call == 3) break;
    }
  }
  EXPECT_EQ(text, "Seven.Seven.Sev");
  const std::size_t connections = is_under_wine() ? 3 : 1;  // Wine cannot move a socket.
  server.wait_for_closed(connections);
  EXPECT_EQ(server.connections(), connections);
}

}  // namespace cochat::test::blocking_test
