#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/ip/address.hpp>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "transport/transport.hpp"

namespace cochat::transport {

/// Turns host names into addresses. The system's look-up cannot be cancelled, so each runs by
/// itself, and calls only wait for it: they can leave at once, and share its result. A call on
/// another context has one of its own there, since the client's may not be running. Thread-safe.
class Resolver : public std::enable_shared_from_this<Resolver> {
 public:
  using Addresses = std::vector<asio::ip::address>;

  /// An empty `look_up` is the system's.
  Resolver(asio::any_io_executor executor, LookUp look_up);

  /// At least one address, with the families taking turns. Throws an `Error` of kind `connection`.
  asio::awaitable<Addresses> resolve(std::string host);

 private:
  struct Entry;
  static asio::awaitable<void> run(std::shared_ptr<Resolver> self, std::string host,
                                   std::shared_ptr<Entry> entry);

  asio::any_io_executor executor_;
  LookUp look_up_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Entry>> entries_;
};

}  // namespace cochat::transport
