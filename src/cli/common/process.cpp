#include "cli/common/process.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/co_spawn.hpp>
#include <cochat/error.hpp>
#include <exception>

#include "platform/program.hpp"

namespace cochat::cli {

std::size_t prepare_for_many_calls() {
  platform::survive_broken_pipes();
  return platform::raise_file_limit();
}

bool run_interruptibly(boost::asio::io_context& io, boost::asio::awaitable<void> work) {
  namespace asio = boost::asio;
  asio::cancellation_signal cancel;
  std::exception_ptr failure;
  asio::co_spawn(io, std::move(work),
                 asio::bind_cancellation_slot(cancel.slot(), [&](std::exception_ptr thrown) {
                   failure = std::move(thrown);
                   io.stop();  // A command need not wait for a connection to be drained.
                 }));
  const auto watch =
      platform::on_interrupt(io, [&] { cancel.emit(asio::cancellation_type::terminal); });
  io.run();
  const bool was_interrupted = platform::interrupt_signal() != 0;
  if (failure && !(was_interrupted && Error::from(failure).kind() == ErrorKind::cancelled)) {
    std::rethrow_exception(failure);
  }
  return was_interrupted;
}

}  // namespace cochat::cli
