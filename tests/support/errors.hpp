#pragma once

#include <cochat/error.hpp>
#include <stdexcept>
#include <utility>

namespace cochat::test {

/// The `Error` that `action` throws. The test fails if it throws none.
template <class Action>
Error error_of(Action&& action) {
  try {
    std::forward<Action>(action)();
  } catch (const Error& error) {
    return error;
  }
  throw std::logic_error("expected an Error, but none was thrown");
}

}  // namespace cochat::test
