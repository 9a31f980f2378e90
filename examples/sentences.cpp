// A stage of your own: whole sentences as soon as they end, as a speech engine wants them.

#include <boost/asio/io_context.hpp>
#include <cochat/cochat.hpp>
#include <iostream>

namespace asio = boost::asio;

bool has_full_stop(std::string_view text) {
  return text.ends_with('.') || text.ends_with('!') || text.ends_with('?');
}

cochat::async_generator<std::string> sentences(cochat::async_generator<cochat::ChatChunk> stream) {
  std::string sentence;
  COCHAT_FOR_CO_AWAIT(const cochat::ChatChunk& chunk, stream) {
    for (const char c : chunk.text()) {
      const bool is_space = c == ' ' || c == '\n';
      if (is_space && has_full_stop(sentence)) {
        co_yield std::exchange(sentence, "");
      } else if (!is_space || !sentence.empty()) {
        sentence += c;
      }
    }
  }
  if (!sentence.empty()) co_yield sentence;
}

asio::awaitable<void> narrate(cochat::Client client) {
  const cochat::ChatRequest request({cochat::Message::user("Tell me a short story.")});
  COCHAT_FOR_CO_AWAIT(const std::string& sentence, sentences(client.stream(request))) {
    std::cout << "> " << cochat::printable(sentence) << '\n' << std::flush;
  }
}

int main() try {
  asio::io_context io;
  const cochat::Client client(io.get_executor(), cochat::ClientConfig::from_env());
  asio::co_spawn(io, narrate(client), [](const std::exception_ptr& failure) {
    if (failure) std::rethrow_exception(failure);
  });
  io.run();
} catch (const cochat::Error& error) {
  std::cerr << error << '\n';
  return 1;
}
