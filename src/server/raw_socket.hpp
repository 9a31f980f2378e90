#pragma once

#include <cstddef>
#include <string_view>

namespace cochat::server {

/// Sends what the socket takes without waiting. An error counts as nothing sent: the
/// asynchronous write that follows reports it.
std::size_t send_now(int descriptor, std::string_view bytes) noexcept;

/// What can be told of a socket's other end without consuming anything.
enum class PeerState { silent, has_sent, gone };
PeerState peer_state(int descriptor) noexcept;

/// Makes writes go out at once, and keeps the kernel from queueing megabytes for a slow reader.
void tune_for_streaming(int descriptor) noexcept;

}  // namespace cochat::server
