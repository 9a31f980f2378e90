#pragma once

#include <stdexcept>

namespace cochat::cli {

enum ExitStatus { success = 0, failed_call = 1, wrong_usage = 2, interrupted = 130 };

/// Wrong usage or unreadable input. `main` prints it, and exits with `wrong_usage`.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace cochat::cli
