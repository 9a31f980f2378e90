#pragma once

#include <memory>

#include "base/namespaces.hpp"
#include "platform/child.hpp"

namespace cochat::process {

/// Looks the program up in the command's own `PATH`, and starts it. Throws an `Error` of kind
/// `connection` that says why the command cannot run.
std::unique_ptr<platform::Child> start(const asio::any_io_executor& executor,
                                       const platform::Command& command);

}  // namespace cochat::process
