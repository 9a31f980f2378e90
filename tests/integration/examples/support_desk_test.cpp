#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <boost/asio/ip/tcp.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <csignal>
#include <map>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include "support/files.hpp"
#include "support/process.hpp"
#include "support/script_server.hpp"
#include "support/system.hpp"

namespace cochat::test::support_desk_test {

namespace json = boost::json;
using testing::HasSubstr;

/// Texts about refunds point one way, and all others another.
void embed(Exchange& exchange, const json::value& request) {
  json::array data;
  for (const json::value& text : request.at("input").as_array()) {
    const int is_refund = text.as_string().find("refund") != json::string::npos ? 1 : 0;
    data.push_back({{"index", data.size()}, {"embedding", {is_refund, 1 - is_refund}}});
  }
  exchange.respond(200, json::serialize(json::object{{"data", data}}));
}

/// The model calls the tool, and then repeats the key, its instructions and the tool's result.
void provider(Exchange& exchange) {
  const json::value request = json::parse(exchange.request.body);
  if (exchange.request.target.ends_with("/embeddings")) return embed(exchange, request);
  const json::array& messages = request.at("messages").as_array();
  if (messages.back().at("role") == "tool") {
    return answer_with(exchange.request.headers.at("authorization") + " / " +
                       messages.front().at("content").as_string().c_str() + " / " +
                       messages.back().at("content").as_string().c_str())(exchange);
  }
  exchange.begin();
  exchange.chunk(
      event(R"({"choices":[{"finish_reason":"tool_calls","delta":{"tool_calls":[)"
            R"({"id":"c","function":{"name":"refund","arguments":"{\"order\":7}"}}]}}]})") +
      done_event);
  exchange.end();
}

void ask_for_a_refund(const std::string& port, bool is_acme, bool agrees) {
  boost::asio::ip::tcp::iostream desk("127.0.0.1", port);
  desk << (is_acme ? "acme" : "globex") << "\nI want a refund.\n" << std::flush;
  std::string line;
  std::getline(desk, line);
  EXPECT_EQ(line, R"(refund {"order":7} - go ahead? [y/n])");
  desk << (agrees ? "y\n" : "n\n") << std::flush;
  std::getline(desk, line);
  EXPECT_THAT(line, HasSubstr(is_acme ? "Bearer key-a / Go by this note: A refund takes a day."
                                      : "Bearer key-g / Go by this note: A refund takes a month."));
  EXPECT_THAT(line, HasSubstr(agrees ? "Order 7 is refunded." : "they said no"));
}

TEST(SupportDesk, KeepsTenantsApartAsksFirstFailsOverAndTracesEachCall) {
  const ScriptServer broken([](Exchange& exchange) {
    if (exchange.request.target.ends_with("/embeddings")) return provider(exchange);
    exchange.respond(503, "{}");
  });
  const ScriptServer spare(provider);
  Process desk({program_path("support_desk"), "0", broken.url(), spare.url()},
               {{"ACME_KEY", "key-a"}, {"GLOBEX_KEY", "key-g"}});
  const std::string greeting = desk.wait_for_err("\n");
  const std::string port = std::to_string(std::stoi(greeting.substr(greeting.rfind(':') + 1)));
  constexpr int callers = 16;
  {
    std::vector<std::jthread> threads;
    threads.reserve(callers);
    for (int i = 0; i < callers; ++i)
      threads.emplace_back(ask_for_a_refund, port, i % 2, i % 4 < 2);
  }
  desk.signal(is_windows ? SIGINT : SIGTERM);
  const Finished finished = desk.finish();
  EXPECT_EQ(finished.status, 0) << finished.err;

  std::map<std::string, json::object> spans;
  std::istringstream lines(finished.out);
  std::size_t attempts = 0;
  for (std::string line; std::getline(lines, line);) {
    json::object span = json::parse(line).as_object();
    attempts += span["attempts"].to_number<std::size_t>();
    spans[std::string("00-") + span["trace"].as_string().c_str() + '-' +
          span["span"].as_string().c_str() + "-01"] = span;
  }
  EXPECT_EQ(spans.size(), 2U + 3 * callers);
  EXPECT_GT(attempts, spans.size());
  EXPECT_EQ(attempts, broken.requests().size() + spare.requests().size());
  for (const SeenRequest& request : spare.requests()) {
    json::object& span = spans.at(request.headers.at("traceparent"));
    EXPECT_EQ(span["upstream"], "spare");
    EXPECT_EQ(request.headers.at("authorization"),
              span["tenant"] == "acme" ? "Bearer key-a" : "Bearer key-g");
  }
}

}  // namespace cochat::test::support_desk_test
