#pragma once

#include <cochat/detail/answer_socket.hpp>
#include <cochat/error.hpp>
#include <cochat/headers.hpp>
#include <cstddef>
#include <string>

#include "server/dialects/served_dialect.hpp"

namespace cochat::server {

using detail::Caller;

/// Throws an `Error` of kind `invalid_request` for a header that would break a response.
void check_headers(const Headers& headers);

/// The head of a 200 response with SSE frames.
std::string stream_head(Caller caller, const Headers& more);
/// The head of a response with `length` bytes of JSON.
std::string json_head(int status, std::size_t length, Caller caller, const Headers& more);
/// A whole 204 response.
std::string empty_response(Caller caller, const Headers& more);
/// The whole response for `error`.
std::string error_response(const wire::ServedDialect& dialect, const Error& error, Caller caller,
                           const Headers& more);

}  // namespace cochat::server
