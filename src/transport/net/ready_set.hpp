#pragma once

#include <boost/system/error_code.hpp>
#include <cstddef>
#include <span>

/// The system's set of sockets that reports each arrival once. Only Linux has one here.
namespace cochat::transport::ready_set {

struct Arrival {
  void* owner;
  bool is_last;  ///< The peer has closed or broken the socket, and nothing will be reported again.
};

inline constexpr std::size_t max_arrivals = 128;

/// The descriptor of a new set, which is readable while it has something to report, or -1.
int open() noexcept;
/// Returns whether it could. What has already arrived is reported too.
bool add(int set, int socket, void* owner) noexcept;
void remove(int set, int socket) noexcept;
/// It does not wait.
std::span<Arrival> take(int set, std::span<Arrival, max_arrivals> room) noexcept;

/// Reads from a socket that Asio does not hold, with the errors that Asio would give.
std::size_t read(int socket, std::span<char> room, boost::system::error_code& error) noexcept;

}  // namespace cochat::transport::ready_set
