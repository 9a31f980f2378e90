// Runs a GGUF model inside this program, through llama.cpp, behind an ordinary Client.
// usage: gguf MODEL.gguf PROMPT [MAX_TOKENS]

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/thread_pool.hpp>
#include <cochat/cochat.hpp>
#include <cstdlib>
#include <exception>
#include <iostream>
#include <memory>
#include <string>

#include "llama_predictor.hpp"

namespace asio = boost::asio;

asio::awaitable<void> chat(cochat::Client client, cochat::ChatRequest request) {
  cochat::Accumulator answer;
  COCHAT_FOR_CO_AWAIT(const cochat::ChatChunk& chunk, client.stream(request)) {
    std::cout << cochat::printable(chunk.text()) << std::flush;
    answer.add(chunk);
  }
  const cochat::Usage& usage = answer.completion().usage.value();
  std::cout << '\n';
  std::cerr << usage.prompt_tokens.value_or(0) << " tokens in, "
            << usage.completion_tokens.value_or(0)
            << " out; finish: " << answer.completion().finish_reason() << '\n';
}

int main(int argc, char** argv) {
  const int max_tokens = argc == 4 ? std::atoi(argv[3]) : 128;
  if (argc < 3 || argc > 4 || max_tokens < 1) {
    std::cerr << "usage: gguf MODEL.gguf PROMPT [MAX_TOKENS]\n";
    return 2;
  }
  const std::string path = argv[1];
  cochat::ChatRequest request("local", {cochat::Message::user(argv[2])});
  request.max_tokens = max_tokens;
  request.seed = 1;

  asio::thread_pool model_thread(1);
  asio::io_context io;
  auto backend = std::make_shared<cochat::LocalBackend>();
  backend->add("local", model_thread.get_executor(), [path] { return load_llama(path); });
  const cochat::Client client(backend);

  int status = 0;
  asio::co_spawn(io, chat(client, request), [&status](const std::exception_ptr& failure) {
    if (!failure) return;
    std::cerr << cochat::Error::from(failure) << '\n';
    status = 1;
  });
  io.run();
  return status;
}
