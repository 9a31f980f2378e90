// A Beast service of your own that streams an answer to its clients.
//
//   beast_service 8080
//   curl -N http://127.0.0.1:8080/ -d 'What is a coroutine?'
//
// It asks the server in OPENAI_BASE_URL or OPENAI_API_KEY, and answers offline without them.

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <cochat/beast.hpp>
#include <cochat/cochat.hpp>
#include <cstdlib>
#include <iostream>

namespace asio = boost::asio;
namespace beast = boost::beast;
using asio::ip::tcp;
using Request = beast::http::request<beast::http::string_body>;

asio::awaitable<bool> answer(beast::tcp_stream& stream, const Request& request,
                             const cochat::Client& client) {
  if (request.body().empty()) {
    const cochat::Error error(cochat::ErrorKind::invalid_request, "send a question as the body");
    co_return (co_await cochat::write_error(stream, request, error)).keep_alive;
  }
  cochat::ChatRequest chat;
  chat.messages = {cochat::Message::system("Be brief."), cochat::Message::user(request.body())};

  cochat::AnswerOptions options;
  options.model = "helpdesk";
  options.observer.on_end = [](const cochat::CallEnd& end) {
    if (end.error) std::cerr << *end.error << '\n';
  };
  const cochat::AnswerResult result =
      co_await cochat::write_answer(stream, request, client.stream(chat), options);
  co_return result.keep_alive;
}

asio::awaitable<void> serve(beast::tcp_stream stream, cochat::Client client) {
  beast::flat_buffer buffer;
  for (bool keep_alive = true; keep_alive;) {
    Request request;
    stream.expires_after(std::chrono::seconds(30));
    co_await beast::http::async_read(stream, buffer, request, asio::use_awaitable);
    keep_alive = co_await answer(stream, request, client);
  }
}

asio::awaitable<void> accept(tcp::acceptor acceptor, cochat::Client client) {
  std::cout << "listening on http://" << acceptor.local_endpoint() << "/\n" << std::flush;
  while (true) {
    beast::tcp_stream stream(co_await acceptor.async_accept(asio::use_awaitable));
    asio::co_spawn(acceptor.get_executor(), serve(std::move(stream), client), asio::detached);
  }
}

int main(int argc, char** argv) try {
  asio::io_context io;
  const bool is_online = std::getenv("OPENAI_BASE_URL") || std::getenv("OPENAI_API_KEY");
  const cochat::Client client =
      is_online ? cochat::Client(io.get_executor(), cochat::ClientConfig::from_env())
                : cochat::Client(std::make_shared<cochat::DryRunBackend>());
  const auto port = static_cast<unsigned short>(argc > 1 ? std::stoi(argv[1]) : 8080);
  tcp::acceptor acceptor(io, tcp::endpoint(asio::ip::address_v4::loopback(), port));
  asio::co_spawn(io, accept(std::move(acceptor), client), [](const std::exception_ptr& failure) {
    if (failure) std::rethrow_exception(failure);
  });
  io.run();
} catch (const std::exception& error) {
  std::cerr << "beast_service: " << error.what() << '\n';
  return 1;
}
