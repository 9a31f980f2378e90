#pragma once

#include <boost/json/object.hpp>
#include <cochat/error.hpp>
#include <string>
#include <string_view>

namespace cochat::wire {

/// The HTTP status that stands for `error`.
int status_of(const Error& error);

/// OpenAI's code where it has one, and the kind's name for the rest.
std::string_view code_of(ErrorKind kind);

/// The error object of chat completions and Responses, with cochat's `kind` and `status` too.
boost::json::object openai_error(const Error& error);

/// That object as the member `error` of a body.
std::string openai_error_body(const Error& error);

}  // namespace cochat::wire
