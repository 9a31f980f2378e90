// Turns a sentence into a struct. Against `cochat mock`, the fields get example values.

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <cochat/cochat.hpp>
#include <iostream>

struct Item {
  std::string name;
  int quantity = 0;
};
BOOST_DESCRIBE_STRUCT(Item, (), (name, quantity))

struct Order {
  std::vector<Item> items;
  std::optional<std::string> address;
};
BOOST_DESCRIBE_STRUCT(Order, (), (items, address))
COCHAT_DESCRIBE_FIELD(Order, address, "Where to deliver, if the text says so")

boost::asio::awaitable<void> extract() {
  cochat::Client client(co_await boost::asio::this_coro::executor,
                        cochat::ClientConfig::from_env());
  cochat::ChatRequest request;
  request.messages = {cochat::Message::system("Extract the order."),
                      cochat::Message::user("Two teas and a scone to 12 Mill Lane, please.")};

  const Order order = co_await cochat::complete_as<Order>(client, request);
  for (const Item& item : order.items) {
    std::cout << item.quantity << " x " << cochat::printable(item.name) << '\n';
  }
  std::cout << "to " << cochat::printable(order.address.value_or("the counter")) << '\n';
}

int main() try {
  boost::asio::io_context io;
  boost::asio::co_spawn(io, extract(), [](const std::exception_ptr& failure) {
    if (failure) std::rethrow_exception(failure);
  });
  io.run();
} catch (const cochat::Error& error) {
  std::cerr << error << '\n';  // An OutputError also has reason() and path().
  return 1;
}
