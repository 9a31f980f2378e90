#include "interrupt.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/signal_set.hpp>
#include <cochat/error.hpp>
#include <csignal>
#include <exception>

namespace cochat::cli {

bool run_interruptibly(boost::asio::io_context& io, boost::asio::awaitable<void> work) {
  namespace asio = boost::asio;
  asio::signal_set signals(io, SIGINT, SIGTERM);
  asio::cancellation_signal cancel;
  bool was_interrupted = false;
  std::exception_ptr failure;
  asio::co_spawn(io, std::move(work),
                 asio::bind_cancellation_slot(cancel.slot(), [&](std::exception_ptr thrown) {
                   failure = std::move(thrown);
                   io.stop();  // A command need not wait for a connection to be drained.
                 }));
  signals.async_wait([&](const boost::system::error_code& error, int) {
    if (error) return;
    was_interrupted = true;
    signals.clear();
    cancel.emit(asio::cancellation_type::terminal);
  });
  io.run();
  if (failure && !(was_interrupted && Error::from(failure).kind() == ErrorKind::cancelled)) {
    std::rethrow_exception(failure);
  }
  return was_interrupted;
}

}  // namespace cochat::cli
