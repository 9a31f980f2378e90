// Uses the macros and templates of the public headers, which including them does not compile.

#include <boost/asio/detached.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http/string_body.hpp>
#include <cochat/beast.hpp>
#include <cochat/cochat.hpp>

namespace asio = boost::asio;
namespace beast = boost::beast;

struct Order {
  int count = 0;
  unsigned size = 0;
  float price = 0;
};
BOOST_DESCRIBE_STRUCT(Order, (), (count, size, price))
COCHAT_DESCRIBE_FIELD(Order, count, "How many")

cochat::Tool ordering() {
  return {"order", "Places an order", [](const Order& order) { return order.count; }};
}

asio::awaitable<void> ask(cochat::Client client, cochat::ChatRequest request) {
  COCHAT_FOR_CO_AWAIT(const cochat::ChatChunk& outer, client.stream(request)) {
    COCHAT_FOR_CO_AWAIT(const cochat::ChatChunk& inner, client.stream(request)) {
      if (inner.text() == outer.text()) break;
    }
  }
}

asio::awaitable<void> pass_on(beast::tcp_stream& caller,
                              const beast::http::request<beast::http::string_body>& asked,
                              cochat::async_generator<cochat::ChatChunk> chunks) {
  co_await cochat::write_answer(caller, asked, std::move(chunks), cochat::AnswerOptions());
}
