#include <cochat/run_blocking.hpp>
#include <string>

boost::asio::awaitable<std::size_t> size_of(boost::asio::any_io_executor pool, std::string text) {
  co_return co_await cochat::run_blocking(pool, [text] { return text.size(); });
}
