// What a competent user writes with Beast, in its cheapest form: one async_read with a chunk
// callback, one deadline for the whole call, and boost::json::parse for each event.

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http.hpp>
#include <boost/json.hpp>
#include <chrono>
#include <cstdint>
#include <exception>
#include <limits>
#include <utility>

#include "answer.hpp"
#include "data_lines.hpp"
#include "job.hpp"

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;
namespace json = boost::json;

namespace {

http::request<http::string_body> make_request(const bench::Job& job) {
  json::object body{{"model", job.model},
                    {"messages", json::array{json::object{{"role", "user"}, {"content", "hi"}}}},
                    {"stream", true},
                    {"stream_options", json::object{{"include_usage", true}}}};
  if (job.image_bytes > 0) {
    json::object& part =
        body["messages"].at(0).at("content").emplace_array().emplace_back(nullptr).emplace_object();
    part["type"] = "image_url";
    part["image_url"].emplace_object()["url"] = job.image_url();
  }
  http::request<http::string_body> request(http::verb::post, "/v1/chat/completions", 11,
                                           json::serialize(body));
  request.set(http::field::host, "127.0.0.1");
  request.set(http::field::authorization, "Bearer bench-key");
  request.set(http::field::content_type, "application/json");
  request.prepare_payload();
  return request;
}

std::string_view output_of(const json::object& delta) {
  for (const std::string_view name : {"content", "reasoning_content", "reasoning"}) {
    const json::value* text = delta.if_contains(name);
    if (text == nullptr) continue;
    if (text->is_string() && !text->get_string().empty()) return text->get_string();
    if (!text->is_array() || text->get_array().empty()) continue;
    const json::value* thinking = text->at(0).as_object().if_contains("thinking");
    if (thinking != nullptr && thinking->is_array() && !thinking->get_array().empty())
      return thinking->at(0).at("text").as_string();
  }
  const json::value* calls = delta.if_contains("tool_calls");
  if (calls == nullptr || calls->is_null()) return {};
  return calls->at(0).at("function").at("arguments").as_string();
}

void read_chat(const json::value& event, bench::Answer& answer) {
  for (const json::value& choice : event.at("choices").as_array()) {
    answer.append(output_of(choice.at("delta").as_object()));
  }
}

void read_responses(const json::value& event, bench::Answer& answer) {
  if (event.at("type").as_string().ends_with(".delta"))
    answer.append(event.at("delta").as_string());
}

void read_messages(const json::value& event, bench::Answer& answer) {
  if (event.at("type").as_string() != "content_block_delta") return;
  for (const std::string_view name : {"text", "thinking", "partial_json"}) {
    if (const json::value* text = event.at("delta").as_object().if_contains(name)) {
      return answer.append(text->as_string());
    }
  }
}

/// Like cochat, it gives the arguments of a call as JSON when the call closes.
void read_gemini(const json::value& event, bench::Answer& answer) {
  static json::object arguments;
  for (const json::value& part :
       event.at("candidates").at(0).at("content").at("parts").as_array()) {
    const json::value* call = part.as_object().if_contains("functionCall");
    if (call == nullptr) {
      answer.append(part.at("text").as_string());
    } else if (const json::value* pieces = call->as_object().if_contains("partialArgs")) {
      json::value& text = arguments[pieces->at(0).at("jsonPath").as_string().subview(2)];
      (text.is_null() ? text.emplace_string() : text.as_string()) +=
          pieces->at(0).at("stringValue").as_string();
    } else if (call->as_object().empty()) {
      answer.append(json::serialize(std::exchange(arguments, {})));
    }
  }
}

asio::awaitable<void> chat(const bench::Job& job, bench::Totals& totals) {
  beast::tcp_stream stream(co_await asio::this_coro::executor);
  const asio::ip::tcp::endpoint server(asio::ip::address_v4::loopback(), job.port);
  stream.expires_after(std::chrono::seconds(30));
  co_await stream.async_connect(server, asio::use_awaitable);
  stream.socket().set_option(asio::ip::tcp::no_delay(true));

  beast::flat_buffer buffer;
  buffer.reserve(8192);  // Beast would read 512 bytes at a time.
  bench::DataLines lines;
  bench::Answer answer;
  const auto read = job.is_responses()  ? read_responses
                    : job.is_messages() ? read_messages
                    : job.is_gemini()   ? read_gemini
                                        : read_chat;
  auto on_body = [&](std::uint64_t, beast::string_view bytes, beast::error_code&) {
    lines.feed(bytes, [&](std::string_view data) { read(json::parse(data), answer); });
    return bytes.size();
  };

  for (int call = 0; call < job.calls; ++call) {
    stream.expires_after(std::chrono::seconds(600));
    const http::request<http::string_body> request = make_request(job);
    co_await http::async_write(stream, request, asio::use_awaitable);
    http::response_parser<http::string_body> parser;
    parser.body_limit(std::numeric_limits<std::uint64_t>::max());
    parser.on_chunk_body(on_body);
    co_await http::async_read(stream, buffer, parser, asio::use_awaitable);
    answer.finish(totals);
  }
}

}  // namespace

int main(int argc, char** argv) {
  const bench::Job job(argc, argv);
  asio::io_context io(1);
  bench::Totals totals;
  for (int i = 0; i < job.streams; ++i) {
    asio::co_spawn(io, chat(job, totals), [](const std::exception_ptr& failure) {
      if (failure) std::rethrow_exception(failure);
    });
  }
  io.run();
  totals.print();
}
