#pragma once

#include <boost/beast/core/flat_buffer.hpp>
#include <string_view>

namespace cochat::server {

/// Bytes from a caller. Unlike a string, it has room to read into without first clearing that.
using InputBuffer = boost::beast::flat_buffer;

inline std::string_view bytes_in(const InputBuffer& buffer) noexcept {
  return {static_cast<const char*>(buffer.data().data()), buffer.size()};
}

}  // namespace cochat::server
