#include <atomic>
#include <boost/asio/detached.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_future.hpp>
#include <future>

#include "support/latch.hpp"
#include "support/mcp.hpp"
#include "support/script_server.hpp"
#include "support/versions.hpp"

namespace cochat::test::mcp_http_test {

namespace json = boost::json;
using namespace std::chrono_literals;
using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

const Headers as_events{{"Content-Type", "text/event-stream"}};

std::string header(const SeenRequest& request, const std::string& name) {
  return request.headers.contains(name) ? request.headers.at(name) : "";
}

/// That of JSON-RPC, or else that of HTTP.
std::string method_of(const SeenRequest& request) {
  if (request.body.empty()) return request.method;
  json::object message = parse_json(request.body).as_object();
  return message["method"].is_string() ? message["method"].get_string().c_str() : "response";
}

std::string reply_to(const SeenRequest& request, const std::string& result) {
  return R"({"jsonrpc":"2.0","id":)" + to_json(parse_json(request.body).at("id")) +
         R"(,"result":)" + result + '}';
}

std::string fine(const SeenRequest& request) {
  return reply_to(request, R"({"content":[{"type":"text","text":"fine"}]})");
}

void stream_progress(Exchange& exchange) {
  exchange.begin(200, as_events);
  exchange.chunk(event(
      R"({"jsonrpc":"2.0","method":"notifications/progress","params":{"progress":1,"total":4,"progressToken":)" +
      to_json(parse_json(exchange.request.body).at("id")) + "}}"));
}

/// A server with one tool, "go", which is right but for the methods in `scripts`.
class McpHttp : public McpTest, public testing::WithParamInterface<HttpVersion> {
 protected:
  ~McpHttp() override {
    if (servers) run(io, servers->close());
  }

  mcp::ServerConfig serve() {
    server.emplace([this](Exchange& exchange) { handle(exchange); }, tls_for(GetParam()));
    options.tls = server->config().tls;
    mcp::ServerConfig config("s");
    config.url = server->url() + "?key=query-private";
    config.headers = {{"X-Team", "header-private"}};
    return config;
  }

  std::vector<SeenRequest> requests_of(const std::string& method) const {
    std::vector<SeenRequest> found = server->requests();
    std::erase_if(found, [&](const SeenRequest& each) { return method_of(each) != method; });
    return found;
  }

  void handle(Exchange& exchange) {
    const SeenRequest& request = exchange.request;
    const std::string method = method_of(request);
    if (scripts.contains(method)) return scripts.at(method)(exchange);
    if (method == "server/discover" && is_modern) {
      exchange.respond(200, reply_to(request, R"({"supportedVersions":["2026-07-28"]})"));
    } else if (method == "initialize") {
      exchange.respond(200, reply_to(request, R"({"protocolVersion":"2025-06-18"})"),
                       {{"Mcp-Session-Id", std::to_string(++sessions)}});
    } else if (method == "tools/list") {
      exchange.respond(
          200,
          reply_to(
              request,
              R"({"ttlMs":3600000,"tools":[{"name":"go","inputSchema":{"properties":{"to":{"type":"string","x-mcp-header":"To"}}}}]})"));
    } else if (method == "tools/call") {
      exchange.respond(200, fine(request));
    } else {
      exchange.respond(method == "GET" || method == "server/discover" ? 405 : 202, "");
    }
  }

  bool is_modern = false;
  std::atomic<int> sessions = 0;
  std::map<std::string, ScriptServer::Script> scripts;
  std::optional<ScriptServer> server;
};
INSTANTIATE_TEST_SUITE_P(, McpHttp, testing::ValuesIn(http_versions), name_of_version);

TEST_P(McpHttp, ALegacySessionHasItsHeadersAndIsDeleted) {
  connect({serve()});
  EXPECT_EQ(call("go", R"({"to": "Rome"})"), "fine");
  run(io, servers->close());
  for (const char* method : {"notifications/initialized", "tools/call", "DELETE"}) {
    const SeenRequest request = requests_of(method).at(0);
    EXPECT_EQ(header(request, "mcp-session-id"), "1") << method;
    EXPECT_EQ(header(request, "mcp-protocol-version"), "2025-06-18");
    EXPECT_EQ(header(request, "x-team"), "header-private");
    EXPECT_EQ(header(request, "mcp-param-to"), "");
  }
}

TEST_P(McpHttp, AModernCallRepeatsItsArgumentsInHeaders) {
  is_modern = true;
  connect({serve()});
  EXPECT_EQ(call("go", R"({"to": "a\r\nb: é"})"), "fine");
  current_names();
  run(io, servers->close());
  const SeenRequest request = requests_of("tools/call").at(0);
  EXPECT_EQ(header(request, "mcp-method"), "tools/call");
  EXPECT_EQ(header(request, "mcp-name"), "go");
  EXPECT_EQ(header(request, "mcp-param-to"), "=?base64?YQ0KYjogw6k=?=");
  EXPECT_EQ(server->requests().size(), 3U);
}

TEST_P(McpHttp, ARefusedProbeSaysWhichVersionToUse) {
  scripts["server/discover"] = [](Exchange& exchange) {
    exchange.respond(
        400,
        R"({"jsonrpc":"2.0","id":1,"error":{"code":-32022,"message":"No","data":{"supported":[")" +
            header(exchange.request, "x-v") + "\"]}}}");
  };
  mcp::ServerConfig config = serve();
  for (const char* version : {"2026-07-28", "2025-11-25"}) {
    config.headers = {{"X-V", version}};
    connect({config});
  }
  EXPECT_EQ(sessions, 1);
  config.headers = {{"X-V", "2099"}};
  EXPECT_THAT(error_of([&] { connect({config}); }).what(), HasSubstr("does not: [\"2099\"]"));
}

TEST_P(McpHttp, ACallEndsAtItsResponseWhateverStaysOpen) {
  scripts["GET"] = [](Exchange& exchange) { exchange.wait_for_close(); };
  scripts["tools/call"] = [](Exchange& exchange) {
    exchange.begin(200, as_events);
    exchange.chunk("id: 1\ndata:\n\n: alive\n\nevent: other\ndata: {}\n\n" +
                   event(fine(exchange.request)));
    exchange.wait_for_close();
  };
  connect({serve()});
  EXPECT_EQ(call("go"), "fine");
  EXPECT_EQ(call("go"), "fine");
}

TEST_P(McpHttp, AnExpiredSessionIsRenewedOnce) {
  scripts["tools/call"] = [](Exchange& exchange) {
    const std::string session = header(exchange.request, "mcp-session-id");
    if (session == "2")
      return exchange.respond(
          400, R"({"jsonrpc":"2.0","error":{"code":-32000,"message":"No valid session ID"}})");
    session == "3" ? exchange.respond(200, fine(exchange.request)) : exchange.respond(404, "");
  };
  connect({serve()});
  EXPECT_EQ(call("go"), R"(Error: MCP server "s": HTTP 400: No valid session ID)");
  EXPECT_EQ(call("go"), "fine");
  EXPECT_EQ(requests_of("tools/call").size(), 3U);
  EXPECT_EQ(requests_of("DELETE").size(), 0U);
}

TEST_P(McpHttp, AToolsOwnTalkOfSessionsRenewsNone) {
  scripts["tools/call"] = [](Exchange& exchange) {
    exchange.respond(
        400, R"({"jsonrpc":"2.0","id":5,"error":{"code":1,"message":"invalid session id"}})");
  };
  mcp::ServerConfig config = serve();
  config.headers = {{"MCP-Protocol-Version", "2025-06-18"}};
  connect({config});
  EXPECT_EQ(call("go"), R"(Error: MCP server "s": HTTP 400: invalid session id)");
  ASSERT_EQ(requests_of("tools/call").size(), 1U);
  EXPECT_EQ(header(requests_of("tools/call")[0], "mcp-session-id"), "1");
}

TEST_P(McpHttp, ACancelledListLeavesNothingOnTheCallersContext) {
  std::atomic<bool> is_asked = false;
  scripts["tools/list"] = [&](Exchange& exchange) {
    is_asked = true;
    asio::post(io, [] {});
    exchange.wait_for_close();
  };
  is_modern = true;
  asio::thread_pool home(1);
  {
    const mcp::ServerConfig config = serve();
    const mcp::Servers away(home.get_executor(), {config}, options);
    asio::cancellation_signal cancel;
    bool has_ended = false;
    asio::co_spawn(io, away.list(), asio::bind_cancellation_slot(cancel.slot(), [&](auto, auto) {
                     has_ended = true;
                   }));
    run_until([&] { return is_asked.load(); });
    cancel.emit(asio::cancellation_type::terminal);
    run_until([&] { return has_ended; });
    server->wait_for_ended(2);  // Its stream is closed, though `io` does not run.
  }
  home.join();
  EXPECT_EQ(requests_of("tools/list").size(), 1U);
}

TEST_P(McpHttp, ACallThatMayHaveArrivedIsNeverSentAgain) {
  scripts["tools/call"] = [](Exchange& exchange) {
    const json::value way =
        parse_json(exchange.request.body).at("params").at("arguments").at("way");
    if (way == 1) exchange.close();
    if (way == 2)
      exchange.respond(
          502, R"({"jsonrpc":"2.0","id":null,"error":{"code":-1,"message":"Bad gateway"}})");
    if (way == 3) stream_progress(exchange);
    if (way == 4) exchange.respond(202, "");
    if (way == 5) exchange.respond(200, "<h1>Sign in</h1>");
    if (way == 6) exchange.respond(200, std::string(3000, ' ') + fine(exchange.request));
    if (way == 7)
      exchange.respond(200, event(std::string(3000, ' ') + fine(exchange.request)), as_events);
  };
  options.message_bytes = 2000;
  connect({serve()});
  for (std::size_t way = 1; way <= 7; ++way) {
    const std::string heard = call("go", "{\"way\":" + std::to_string(way) + '}');
    EXPECT_THAT(
        heard, HasSubstr(way < 6 ? "may have taken effect" : "message_bytes (2000) (the call may"));
    EXPECT_EQ(requests_of("tools/call").size(), way);
  }
}

TEST_P(McpHttp, ABrokenStreamIsResumedAfterItsLastWholeEvent) {
  scripts["tools/call"] = [](Exchange& exchange) {
    exchange.begin(200, as_events);
    exchange.chunk("id: a\nretry: 1\ndata:\n\nid: b\ndata: " +
                   fine(exchange.request).substr(0, 40));
    exchange.end();
  };
  scripts["GET"] = [this](Exchange& exchange) {
    const std::string last = header(exchange.request, "last-event-id");
    if (last == "a") return exchange.respond(200, "id: c\ndata:\n\n", as_events);
    if (last != "c" || requests_of("tools/call").size() > 1) return exchange.respond(404, "");
    exchange.respond(200, event(fine(requests_of("tools/call").at(0))), as_events);
  };
  connect({serve()});
  EXPECT_EQ(call("go"), "fine");
  EXPECT_THAT(call("go"), HasSubstr("HTTP 404 (the call may have taken effect)"));
  EXPECT_EQ(requests_of("tools/call").size(), 2U);
}

TEST_P(McpHttp, TheServerSpeaksFirstOnTheGetStream) {
  Latch has_listed(1);
  scripts["GET"] = [&](Exchange& exchange) {
    has_listed.wait();
    exchange.begin(200, as_events);
    exchange.chunk(
        event(R"({"jsonrpc":"2.0","method":"notifications/tools/list_changed"})") +
        event(R"({"jsonrpc":"2.0","id":1,"method":"ping"})") +
        event(R"({"jsonrpc":"2.0","method":"notifications/message","params":{"data":"Hello"}})"));
    exchange.wait_for_close();
  };
  connect({serve()});
  has_listed.count_down();
  run_until([&] { return !log.empty(); });
  current_names();
  run(io, servers->close());
  EXPECT_THAT(log, ElementsAre("Hello"));
  EXPECT_EQ(requests_of("tools/list").size(), 2U);
  EXPECT_EQ(requests_of("response").at(0).body, R"({"jsonrpc":"2.0","id":1,"result":{}})");
  server.reset();
}

TEST_P(McpHttp, ACancelClosesTheStreamAndOnlyALegacyServerIsTold) {
  options.exit_timeout = 1min;
  std::atomic<int> closed = 0;
  scripts["tools/call"] = [&](Exchange& exchange) {
    stream_progress(exchange);
    exchange.wait_for_close();
    ++closed;
    asio::post(io, [] {});
  };
  for (const int era : {0, 1}) {
    is_modern = era == 1;
    connect({serve()});
    async_generator<ToolEvent> events = loop({{"go", "{}"}});
    EXPECT_EQ(next_progress(events), "1 of 4");
    events.cancel();
    error_of(io, collect(std::move(events)));
    const auto work = asio::make_work_guard(io);
    run_until([&] { return closed > era; });
    run(io, servers->close());
    EXPECT_EQ(requests_of("notifications/cancelled").size(), is_modern ? 0U : 1U);
    server.reset();
  }
}

TEST_P(McpHttp, A401SaysWhatToDoAndShowsNoSecret) {
  scripts["server/discover"] = [](Exchange& exchange) {
    exchange.respond(
        401, exchange.request.target + " and " + header(exchange.request, "x-team") + " are wrong");
  };
  options.on_message = [this](std::string_view, bool, std::string_view text) {
    log.emplace_back(text);
  };
  const Error error = error_of([&] { connect({serve()}); });
  EXPECT_EQ(error.kind(), ErrorKind::authentication);
  EXPECT_THAT(error.what(), AllOf(HasSubstr("\"s\": HTTP 401"), HasSubstr("\"headers\"")));
  log.insert(log.end(), {error.what(), error.details().body});
  EXPECT_THAT(log, Each(Not(HasSubstr("private"))));
  EXPECT_EQ(server->requests().size(), 1U);
}

TEST_P(McpHttp, AServerThatIsDownHasNotRunTheCall) {
  is_modern = true;
  connect({serve()});
  server.reset();
  call("go");  // It may still find the old connection.
  EXPECT_THAT(call("go"), AllOf(HasSubstr("cannot connect"), Not(HasSubstr("may have"))));
}

TEST_P(McpHttp, TheContextMayBeDestroyedInACall) {
  std::atomic<bool> is_called = false;
  scripts["GET"] = [](Exchange& exchange) { exchange.wait_for_close(); };
  scripts["tools/call"] = [&](Exchange& exchange) {
    is_called = true;
    stream_progress(exchange);
    exchange.wait_for_close();
  };
  const mcp::ServerConfig config = serve();
  {
    asio::io_context own;
    const auto hang = [](mcp::Servers handle) -> asio::awaitable<void> {
      const std::vector<Tool> all = co_await handle.tools();
      co_await all.at(0).call("");
    };
    asio::co_spawn(own, hang(mcp::Servers(own.get_executor(), {config}, options)), asio::detached);
    while (!is_called) ASSERT_EQ(own.run_one(), 1U);
  }
  server->wait_for_ended(server->requests().size());
  EXPECT_EQ(requests_of("tools/call").size(), 1U);
}

TEST_P(McpHttp, ManyThreadsRenewASessionTogether) {
  scripts["tools/call"] = [](Exchange& exchange) {
    if (header(exchange.request, "mcp-session-id") == "1") return exchange.respond(404, "");
    exchange.respond(200, event(fine(exchange.request)), as_events);
  };
  const mcp::ServerConfig config = serve();
  asio::thread_pool pool(3);
  {
    const mcp::Servers shared(pool.get_executor(), {config}, options);
    const Tool go = asio::co_spawn(pool, shared.tools(), asio::use_future).get().at(0);
    std::vector<std::future<std::string>> calls;
    calls.reserve(30);
    for (int i = 0; i < 30; ++i)
      calls.push_back(asio::co_spawn(pool, go.call(""), asio::use_future));
    for (std::future<std::string>& each : calls) EXPECT_EQ(each.get(), "fine");
  }
  pool.join();
  EXPECT_EQ(sessions, 2);
}

}  // namespace cochat::test::mcp_http_test
