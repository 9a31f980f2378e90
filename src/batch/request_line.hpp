#pragma once

#include <cochat/batch_file.hpp>
#include <cstdint>
#include <optional>
#include <string>

namespace cochat::batching {

/// One line of a file of requests.
struct RequestLine {
  std::string custom_id;
  ChatRequest request;
  std::uint64_t hash = 0;  ///< Of the body with its defaults. It is stored, so it must not change.
};

/// The next request of `source`, or none at its end. Throws an `Error` of kind `invalid_request`
/// that starts with the line's number.
std::optional<RequestLine> next_request(BatchInput& source, const RequestDefaults& defaults);

}  // namespace cochat::batching
