#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <cochat/detail/unique_callback.hpp>
#include <cstddef>
#include <list>

#include "base/footprint.hpp"
#include "transport/net/connection.hpp"

namespace cochat::transport {

/// Reads a connection whose answer comes a little at a time. Asio tries each read before it waits,
/// since it does not keep track of a socket's end. So where one context has many slow readers, they
/// take their sockets from it, and wait in one set of their own. Each also fetches the
/// `Footprint` of its stream while the system reads.
class SlowReader {
 public:
  /// How many it takes for the set to save more than it costs.
  static constexpr std::size_t crowd = 32;

  /// It must not outlive `connection` or the context of `executor`, on which its waits complete.
  SlowReader(Connection& connection, const asio::any_io_executor& executor);
  SlowReader(const SlowReader&) = delete;
  SlowReader& operator=(const SlowReader&) = delete;
  /// Gives the socket back. No wait may be pending.
  ~SlowReader();

  /// Whether it has the socket, which it takes if there is a crowd. From then on the connection can
  /// be read only with `read()`.
  bool takes_socket() { return socket_ != platform::no_socket || join(); }

  /// Adds to the connection's input when something has come, and calls `then`. That is also called
  /// if `slot` is cancelled, and never from inside this call.
  void read(const asio::any_io_executor& executor, asio::cancellation_slot slot,
            detail::UniqueCallback then);

 private:
  class Crowd;

  bool join();
  void wake();
  void complete();

  Crowd* crowd_;
  Connection* connection_;
  Footprint footprint_;
  const Survey* survey_ = nullptr;  // That of the chunk which is being passed on, if any.
  unsigned char reads_ = 0;
  platform::SocketHandle socket_ = platform::no_socket;
  bool was_full_ = false;  // The last read may have left some bytes.
  // The crowd's lock guards these three.
  bool is_waiting_ = false;
  bool has_arrival_ = false;
  bool has_last_arrival_ = false;
  detail::UniqueCallback then_;
  asio::any_io_executor executor_;
  std::list<SlowReader*>::iterator place_;
  asio::ip::tcp protocol_ = asio::ip::tcp::v4();
};

}  // namespace cochat::transport
