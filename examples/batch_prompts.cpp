// Asks one question about each word on the command line, four at a time, and prints the answers
// in order. The server comes from OPENAI_BASE_URL, OPENAI_API_KEY and OPENAI_MODEL.

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <cochat/cochat.hpp>
#include <exception>
#include <iostream>
#include <string>
#include <vector>

namespace asio = boost::asio;

asio::awaitable<void> define(std::vector<std::string> words) {
  cochat::Client client(co_await asio::this_coro::executor, cochat::ClientConfig::from_env());
  std::vector<cochat::ChatRequest> requests;
  for (const std::string& word : words) {
    cochat::ChatRequest& request = requests.emplace_back();
    request.messages.push_back(cochat::Message::user("Define in one line: " + word));
    request.max_tokens = 60;
  }

  cochat::BatchOptions options;
  options.concurrency = 4;
  COCHAT_FOR_CO_AWAIT(const cochat::BatchResult& result, cochat::batch(client, requests, options)) {
    std::cout << words[result.index()] << ": ";
    if (const cochat::Error* error = result.error()) {
      std::cout << "failed, " << *error << '\n';
    } else {
      std::cout << cochat::printable(result.completion().text()) << '\n';
    }
  }
}

int main(int argc, char** argv) {
  std::vector<std::string> words(argv + 1, argv + argc);
  if (words.empty()) words = {"coroutine", "executor", "strand"};
  int status = 0;
  asio::io_context io;
  asio::co_spawn(io, define(words), [&status](const std::exception_ptr& failure) {
    if (!failure) return;
    std::cerr << cochat::Error::from(failure) << '\n';
    status = 1;
  });
  io.run();
  return status;
}
