#pragma once

// Short names for the library's own sources. They bring in no header of Boost's.

namespace boost::asio {}
namespace boost::json {}

namespace cochat::inline base {

namespace asio = boost::asio;
namespace json = boost::json;

}  // namespace cochat::inline base
