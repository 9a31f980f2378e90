#pragma once

namespace cochat::cli {

/// Makes freed memory go back to the system, so that a server stays within its bound.
void tune_allocator_for_serving();

}  // namespace cochat::cli
