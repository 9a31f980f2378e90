#pragma once

#include <cochat/error.hpp>
#include <cochat/observer.hpp>
#include <string>
#include <string_view>

namespace cochat::server {

/// The server's own refusal of a request.
Error refusal(int status, ErrorKind kind, std::string_view message);
/// A 503 that asks the caller to come back.
Error overloaded(std::string_view message);

/// The HTTP status that stands for `error`.
int status_of(const Error& error);
/// OpenAI's error object, for a body or a frame. Its `code` depends on the kind alone, but for a
/// provider's policy codes.
std::string error_json(const Error& error);
/// What a response says of `error` in its head: when and whether to retry, and the request's id.
Headers error_headers(const Error& error);

}  // namespace cochat::server
