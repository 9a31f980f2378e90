#pragma once

#include <cochat/request.hpp>

namespace cochat::values {

/// Removes every `cache_control`: those of `cached()`, and those that a caller wrote.
void remove_cache_marks(ChatRequest& request);

}  // namespace cochat::values
