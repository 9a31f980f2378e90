#pragma once

#include <cochat/client.hpp>
#include <string>

namespace cochat {

/// Makes a client that adds each call of `inner` to the file at `path`, with its chunks or its
/// error, when the call ends. Headers and the client's keys are left out, and a new file can be
/// read only by its owner. Writing blocks, and a call fails if it cannot be written. docs/agents.md
/// defines the format.
///
/// Throws an `Error` of kind `invalid_request`, and changes nothing, if `path` cannot be opened or
/// holds anything but a whole recording.
Client with_recording(Client inner, const std::string& path);

/// Makes a client that answers from a file of `with_recording()`, with no network. A call gets the
/// first unused answer to the same request, so calls may come in any order. Ids that cochat made up
/// need not be the same, nor the model if the request names none. If several runs in the file made
/// a request, the latest run's answers come first. Any other call throws an `Error` of kind
/// `invalid_request` that shows where it differs from the nearest one. `observer` is told of every
/// call.
///
/// It reads the whole file at once, and throws an `Error` of kind `invalid_request` that names the
/// line of a mistake.
Client replay(const std::string& path, Observer observer = Observer());

}  // namespace cochat
