#pragma once

#include <chrono>
#include <cochat/error.hpp>
#include <cochat/observer.hpp>
#include <string_view>

namespace cochat::wire {

/// Reads "6m0.5s" or "20ms", as OpenAI and Gemini write them, or bare seconds.
std::optional<std::chrono::milliseconds> parse_span(std::string_view text);

/// The request id and the rate-limit figures in a response's headers.
ResponseInfo describe_response(int status, Headers headers);

/// `error` with what the response's headers add: the request id, the delay that the server asks
/// for, counted from `now`, and its word on retrying.
Error with_response(const Error& error, const ResponseInfo& response,
                    std::chrono::system_clock::time_point now);

/// Whether that needs the header of this name.
bool adds_to_error(std::string_view name);

}  // namespace cochat::wire
