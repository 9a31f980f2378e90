// An agent with one tool. Against `cochat mock`, the question names the tool, so the mock calls it.

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <cochat/cochat.hpp>
#include <iostream>

enum class Unit { celsius, fahrenheit };
BOOST_DESCRIBE_ENUM(Unit, celsius, fahrenheit)

struct Place {
  std::string city;
  std::optional<Unit> unit;
};
BOOST_DESCRIBE_STRUCT(Place, (), (city, unit))
COCHAT_DESCRIBE_FIELD(Place, city, "The city's name in English")

// A made-up reading. A real tool would return an awaitable, and ask a service.
std::string thermometer(const Place& place) {
  return (place.unit == Unit::fahrenheit ? "64 F in " : "18 C in ") + place.city;
}

boost::asio::awaitable<void> ask() {
  cochat::Client client(co_await boost::asio::this_coro::executor,
                        cochat::ClientConfig::from_env());
  const cochat::Tool tool("thermometer", "Tells the temperature in a city", thermometer);
  const auto chat = std::make_shared<cochat::ChatRequest>();
  chat->messages.push_back(cochat::Message::user("Do I need a coat? Use the thermometer: Lisbon"));

  COCHAT_FOR_CO_AWAIT(const cochat::ToolEvent& event, cochat::run_tools(client, chat, {tool})) {
    if (const cochat::ChatChunk* chunk = event.chunk()) {
      std::cout << cochat::printable(chunk->text()) << std::flush;
    } else if (const cochat::ToolResult* result = event.result()) {
      std::cout << cochat::printable("[" + result->call.name + ": " + result->content + "]\n");
    }
  }
  std::cout << '\n';
}

int main() try {
  boost::asio::io_context io;
  boost::asio::co_spawn(io, ask(), [](const std::exception_ptr& failure) {
    if (failure) std::rethrow_exception(failure);
  });
  io.run();
} catch (const cochat::Error& error) {
  std::cerr << error << '\n';
  return 1;
}
