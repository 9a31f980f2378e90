#pragma once

#include <cochat/observer.hpp>

namespace cochat::cli {

/// Writes `wire` to standard error. Each line starts with the call's number, and ">" or "<". Calls
/// may run on several threads.
void log_wire(const WireText& wire);

}  // namespace cochat::cli
