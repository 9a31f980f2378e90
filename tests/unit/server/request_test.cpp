#include <gmock/gmock.h>

#include <map>
#include <string>

#include "server/access.hpp"
#include "server/callers.hpp"
#include "server/chat_call.hpp"
#include "server/request_parser.hpp"
#include "support/errors.hpp"

namespace cochat::test::server_request_tests {

using server::HttpRequest;

ServedRequest read_call(Api api, std::string_view body, Reservation& memory) {
  server::InputBuffer buffer;
  buffer.commit(asio::buffer_copy(buffer.prepare(body.size()), asio::buffer(body)));
  return server::read_chat_call(api, std::move(buffer), ServerConfig(), memory);
}

/// Feeds `bytes` in pieces of `step`, as a connection does.
HttpRequest parse(std::string_view bytes, std::size_t step, const ServerLimits& limits = {}) {
  server::RequestParser parser(limits);
  std::string input;
  while (!parser.is_done()) {
    const std::size_t used = parser.put(input);
    input.erase(0, used);
    if (used > 0) continue;
    if (bytes.empty()) throw std::logic_error("the parser wants more");
    input += bytes.substr(0, step);
    bytes.remove_prefix(std::min(step, bytes.size()));
  }
  return parser.request();
}

TEST(RequestParser, ReadsTheSameWhereverReadsEnd) {
  const std::string head = "\r\nPOST /a?key=b HTTP/1.1\r\nHost: h\r\nauthorization: Bearer k\r\n";
  for (const char* body : {"Content-Length: 3\r\n\r\nabc",
                           "Transfer-Encoding: chunked\r\n\r\n1\r\na\r\n2\r\nbc\r\n0\r\n"
                           "Authorization: Bearer trailer\r\n\r\n"}) {
    for (std::size_t step = 1; step < 140; ++step) {
      const HttpRequest request = parse(head + body, step);
      EXPECT_EQ(request.path, "/a");
      EXPECT_EQ(request.authorization, "Bearer k");
      EXPECT_EQ(server::bytes_in(request.body), "abc");
      EXPECT_TRUE(request.keep_alive);
    }
  }
}

TEST(RequestParser, GivesRoomInTheBodyThatGrowsWithWhatHasCome) {
  const ServerLimits limits;
  server::RequestParser parser(limits);
  EXPECT_EQ(parser.body_room(1000).size(), 0U);
  const std::size_t head = parser.put("POST / HTTP/1.1\r\nContent-Length: 99500\r\n\r\n");
  std::string sent;
  for (char letter = 'a'; !parser.is_done(); letter ^= 1) {
    const asio::mutable_buffer room = parser.body_room(1000);
    ASSERT_EQ(room.size(), std::min<std::size_t>(1000, 99'500 - sent.size()));
    EXPECT_LE(parser.request().body.capacity(), 8 * (sent.size() + 1000));
    const std::string piece(std::min<std::size_t>(room.size(), 700), letter);
    asio::buffer_copy(room, asio::buffer(piece));
    const char* const place = letter == 'a' ? static_cast<const char*>(room.data()) : piece.data();
    ASSERT_EQ(parser.put({place, piece.size()}), piece.size());
    sent += piece;
    EXPECT_THAT(parser.size() - head,
                testing::AllOf(testing::Ge(sent.size()), testing::Le(2 * sent.size())));
  }
  EXPECT_EQ(server::bytes_in(parser.request().body), sent);
  EXPECT_EQ(parser.body_room(1000).size(), 0U);
}

TEST(RequestParser, LimitsTheHeadToTheByte) {
  const std::string head = "GET / HTTP/1.1\r\nA: " + std::string(200, 'a') + "\r\nB: b\r\n\r\n";
  for (const std::size_t step : {1, 7, 1000}) {
    ServerLimits limits;
    limits.header_bytes = head.size();
    EXPECT_EQ(parse(head + "GET /next", step, limits).path, "/");
    --limits.header_bytes;
    EXPECT_EQ(error_of([&] { parse(head, step, limits); }).status(), 431);
  }
}

TEST(RequestParser, RefusesBodiesThatAreTooLargeOrAmbiguous) {
  ServerLimits limits;
  limits.body_bytes = 3;
  const auto status_for = [&](const std::string& rest) {
    return error_of([&] { parse("POST / HTTP/1.1\r\n" + rest, 1000, limits); }).status();
  };
  EXPECT_EQ(status_for("Content-Length: 4\r\n\r\n"), 413);
  EXPECT_EQ(status_for("Transfer-Encoding: chunked\r\n\r\n2\r\nab\r\n2\r\ncd\r\n"), 413);
  EXPECT_EQ(status_for("Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n"), 400);
  EXPECT_EQ(status_for("Content-Length: 1\r\nContent-Length: 2\r\n\r\n"), 400);
  EXPECT_EQ(status_for("Content-Encoding: gzip\r\n\r\n"), 415);
}

TEST(Access, OnlyLoopbackNamesAreLocal) {
  const auto check = [](const std::string& host, const std::string& origin) {
    HttpRequest request;
    request.hosts = {"localhost", host};
    request.origins = {origin};
    server::refuse_other_pages(request, {}, false);
  };
  for (const std::string name :
       {"localhost", "LOCALHOST:80", "127.0.0.1:8080", "[::1]", "[::1]:1"}) {
    EXPECT_NO_THROW(check(name, "https://" + name)) << name;
  }
  for (const std::string name : {"", "a.test", "localhost.a.test", "127.0.0.1.a.test:80", "0.0.0.0",
                                 "localhost:80@a.test", "[::2]", "192.0.2.1"}) {
    EXPECT_EQ(error_of([&] { check(name, "http://localhost"); }).status(), 403) << name;
    EXPECT_EQ(error_of([&] { check("localhost", "http://" + name); }).status(), 403) << name;
  }
  EXPECT_EQ(error_of([&] { check("localhost", "null"); }).status(), 403);
}

TEST(Access, OnlyTheWholeKeyOpens) {
  HttpRequest request;
  request.authorization = "bearer  abc";
  EXPECT_NO_THROW(server::Callers("abc", {}, nullptr).identify(request));
  for (const char* wrong : {"", "abc", "Bearer ", "Bearer ab", "Bearer abcabc", "Basic abc"}) {
    request.authorization = wrong;
    EXPECT_EQ(error_of([&] { server::Callers("abc", {}, nullptr).identify(request); }).status(),
              401)
        << wrong;
  }
}

TEST(Access, EitherHeaderMayHaveTheKey) {
  HttpRequest request;
  request.authorization = "Bearer other";
  request.api_key = "abc";
  EXPECT_NO_THROW(server::Callers("abc", {}, nullptr).identify(request));
  EXPECT_NO_THROW(server::Callers("other", {}, nullptr).identify(request));
  EXPECT_EQ(error_of([&] { server::Callers("ab", {}, nullptr).identify(request); }).status(), 401);
}

TEST(Access, AnOriginReadsAsABrowserWritesIt) {
  for (const char* typed : {"https://app.test", "https://app.test/", "HTTPS://App.Test",
                            " https://app.test:443/\r\n"}) {
    EXPECT_EQ(server::checked_origin(typed), "https://app.test") << typed;
  }
  for (const char* clean : {"http://localhost:3000", "http://[::1]:443", "tauri://localhost"}) {
    EXPECT_EQ(server::checked_origin(clean), clean);
  }
}

TEST(Access, WhatIsNoOriginIsRefusedWithTheCause) {
  const std::map<std::string, std::string> causes{{"*", "wildcard"},
                                                  {"https://*.a.test", "wildcard"},
                                                  {"", "no scheme"},
                                                  {"null", "no scheme"},
                                                  {"localhost:3000", "no scheme"},
                                                  {"file:///", "host"},
                                                  {"https://a.test, https://b.test", "host"},
                                                  {"https://a.test:99999", "port"},
                                                  {"https://a.test/chat", "more than"},
                                                  {"https://a.test?x", "more than"},
                                                  {"https://me@a.test", "more than"}};
  for (const auto& entry : causes) {
    EXPECT_THAT(error_of([&] { server::checked_origin(entry.first); }).what(),
                testing::HasSubstr(entry.second));
  }
}

TEST(ChatCall, ChargesTheTreeOfABodyAndGivesItBack) {
  const auto budget = std::make_shared<server::MemoryBudget>(std::size_t{1} << 20);
  const auto read = [&](const std::string& member) {
    Reservation memory(budget);
    read_call(Api::chat_completions, R"({"messages":[],"x":)" + member + "}", memory);
  };
  std::string zeros = "0";
  while (zeros.size() < 100'000) zeros += ",0";
  EXPECT_NO_THROW(read('"' + zeros + '"'));
  EXPECT_EQ(error_of([&] { read('[' + zeros + ']'); }).kind(), ErrorKind::limit);
  std::string objects = "{}";  // Their tree fits, but not the structs that they might become.
  while (objects.size() < 9'000) objects += ",{}";
  EXPECT_EQ(error_of([&] { read('[' + objects + ']'); }).kind(), ErrorKind::limit);
  EXPECT_EQ(budget->used(), 0U);
}

TEST(ChatCall, StaysChargedForJsonThatItHoldsAndDoesNotUse) {
  Reservation memory(std::make_shared<server::MemoryBudget>(SIZE_MAX));
  const std::string body = R"({"messages":[],"x":")" + std::string(500'000, 'x') + R"(","x":1})";
  const ServedRequest call = read_call(Api::chat_completions, body, memory);
  EXPECT_THAT(memory.size(), testing::AllOf(testing::Gt(500'000U), testing::Lt(600'000U)));
}

TEST(ChatCall, ChargesTheJsonOfAllItsMessagesOnce) {
  Reservation memory(std::make_shared<server::MemoryBudget>(SIZE_MAX));
  const json::value message{{"role", "user"}, {"content", std::string(10'000, 'x')}};
  const std::string body = to_json(json::value{{"messages", json::array(100, message)}});
  const ServedRequest call = read_call(Api::chat_completions, body, memory);
  EXPECT_THAT(memory.size(), testing::AllOf(testing::Gt(3'000'000U), testing::Lt(3'600'000U)));
}

TEST(ChatCall, AMessageOutlivesItsRequestWithItsSource) {
  Reservation memory;
  const std::string written = R"({"content":"a text that is not short","role":"user","x":[{}]})";
  const Message message =
      read_call(Api::chat_completions, R"({"messages":[)" + written + "]}", memory)
          .chat.messages.at(0);
  EXPECT_EQ(to_json(message), written);
}

TEST(ChatCall, ReadsWhatRealCallersSend) {
  Reservation memory(std::make_shared<server::MemoryBudget>(SIZE_MAX));
  // JavaScript leaves half a surrogate pair where it cuts a string.
  const std::string body =
      "\xEF\xBB\xBF"
      R"({"messages":[{"role":"user","content":"a\ud83d"}]})";
  const ServedRequest call = read_call(Api::chat_completions, body, memory);
  EXPECT_EQ(call.chat.messages.at(0).content, "a\xEF\xBF\xBD");
}

}  // namespace cochat::test::server_request_tests
