#pragma once

#include <cstddef>

namespace cochat::cli {

/// Lets the process open as many files, and so connections, as the system allows. Returns how many.
std::size_t raise_descriptor_limit();

/// Keeps a file or socket from getting the number of a standard stream that is closed, and so its
/// messages. Using that stream still fails.
void reserve_standard_streams();

}  // namespace cochat::cli
