#pragma once

#include <string>
#include <string_view>

namespace cochat::wire {

/// A server's `message` without the texts that it repeats from `request`, which is JSON. Validation
/// errors quote their input, and such words are the caller's. The names of members stay.
std::string own_words(std::string_view message, std::string_view request);

}  // namespace cochat::wire
