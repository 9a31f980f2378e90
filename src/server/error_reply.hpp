#pragma once

#include <cochat/error.hpp>
#include <cochat/headers.hpp>
#include <string_view>

namespace cochat::server {

/// The server's own refusal of a request.
Error refusal(int status, ErrorKind kind, std::string_view message);
/// A 503 that asks the caller to come back.
Error overloaded(std::string_view message);

/// `error` as a caller may see it. An exception of this program's own can hold a secret, so it
/// loses its text, unless it has a status and so was made to be sent.
Error for_caller(const Error& error);

/// What a response says of `error` in its head: when and whether to retry, and the request's id.
Headers error_headers(const Error& error);

}  // namespace cochat::server
