#pragma once

#include <cochat/error.hpp>
#include <string_view>
#include <vector>

namespace cochat::wire {

/// The kind of what a server reported. A specific code or phrase outranks the status.
ErrorKind error_kind(std::string_view message, const ErrorDetails& details);

/// The phrases, in lower case, that make an error `authentication` or `quota`.
std::vector<std::string_view> account_phrases();

}  // namespace cochat::wire
