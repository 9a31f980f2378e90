#pragma once

#include "wire/dialect.hpp"

namespace cochat::wire::toy {

/// An API that no server has. It shows what a new dialect takes.
extern const Dialect dialect;

}  // namespace cochat::wire::toy
