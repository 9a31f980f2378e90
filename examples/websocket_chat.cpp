// A websocket chat service on four threads, which share one client.
//
//   websocket_chat 8080
//
// A caller sends a question, or "/stop". Either stops the answer that is running. It gets
// {"text": "..."} for each piece of an answer, and then {"end": "finished"} or the error's kind.
// The service has no authentication: any program or web page on this machine can use it.

#include <boost/asio/detached.hpp>
#include <boost/asio/experimental/awaitable_operators.hpp>
#include <boost/asio/experimental/channel.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/strand.hpp>
#include <boost/beast/websocket/stream.hpp>
#include <cochat/cochat.hpp>
#include <iostream>
#include <thread>

namespace asio = boost::asio;
using namespace asio::experimental::awaitable_operators;
using asio::ip::tcp;
using Socket = boost::beast::websocket::stream<tcp::socket, false>;
using Question = std::pair<std::string, std::stop_token>;
using Questions = asio::experimental::channel<void(boost::system::error_code, Question)>;

asio::awaitable<void> send(Socket& socket, std::string_view name, std::string_view value) {
  boost::json::object message;
  message[name] = value;
  const std::string json = cochat::to_json(message);
  co_await socket.async_write(asio::buffer(json), asio::use_awaitable);
}

asio::awaitable<void> read_questions(Socket& socket, Questions& questions) {
  for (std::stop_source stop;;) {
    std::string text;
    auto buffer = asio::dynamic_buffer(text);
    co_await socket.async_read(buffer, asio::use_awaitable);  // Throws when the caller hangs up.
    std::exchange(stop, std::stop_source()).request_stop();
    if (text == "/stop") continue;
    Question question(std::move(text), stop.get_token());
    co_await questions.async_send({}, std::move(question), asio::use_awaitable);
  }
}

asio::awaitable<void> answer_questions(Socket& socket, Questions& questions,
                                       cochat::Client client) {
  for (cochat::ChatRequest chat;;) {
    Question question = co_await questions.async_receive(asio::use_awaitable);
    chat.messages.push_back(cochat::Message::user(std::move(question.first)));
    cochat::CallOptions options;
    options.stop_token = question.second;
    cochat::Accumulator answer;
    std::string_view end = "finished";
    try {
      COCHAT_FOR_CO_AWAIT(const cochat::ChatChunk& chunk, client.stream(chat, options)) {
        answer.add(chunk);
        if (!chunk.text().empty()) co_await send(socket, "text", chunk.text());
      }
    } catch (const cochat::Error& error) {
      end = to_string(error.kind());
    }
    if (answer.completion().text().empty()) {
      chat.messages.pop_back();
    } else {
      chat.messages.push_back(answer.completion().to_message());
    }
    co_await send(socket, "end", end);
  }
}

asio::awaitable<void> serve(Socket socket, cochat::Client client) {
  socket.read_message_max(std::size_t{64} << 10);
  co_await socket.async_accept(asio::use_awaitable);
  Questions questions(socket.get_executor(), 1);
  co_await (read_questions(socket, questions) && answer_questions(socket, questions, client));
}

asio::awaitable<void> accept(tcp::acceptor acceptor, cochat::Client client) {
  std::cout << "listening on ws://" << acceptor.local_endpoint() << "/\n" << std::flush;
  while (true) {
    const asio::any_io_executor strand = asio::make_strand(acceptor.get_executor());
    tcp::socket caller = co_await acceptor.async_accept(strand, asio::use_awaitable);
    asio::co_spawn(strand, serve(Socket(std::move(caller)), client), asio::detached);
  }
}

int main(int argc, char** argv) try {
  asio::io_context io;
  const cochat::Client client(io.get_executor(), cochat::ClientConfig::from_env());
  asio::signal_set signals(io, SIGINT, SIGTERM);
  signals.async_wait([&io](boost::system::error_code, int) { io.stop(); });

  const auto port = static_cast<unsigned short>(argc > 1 ? std::stoi(argv[1]) : 8080);
  tcp::acceptor acceptor(io, tcp::endpoint(asio::ip::address_v4::loopback(), port));
  std::exception_ptr failure;
  asio::co_spawn(io, accept(std::move(acceptor), client), [&](std::exception_ptr thrown) {
    failure = std::move(thrown);
    io.stop();
  });
  std::array<std::thread, 4> threads;
  for (std::thread& each : threads) each = std::thread([&io] { io.run(); });
  for (std::thread& each : threads) each.join();
  if (failure) std::rethrow_exception(failure);
} catch (const std::exception& error) {
  std::cerr << "websocket_chat: " << error.what() << '\n';
  return 1;
}
