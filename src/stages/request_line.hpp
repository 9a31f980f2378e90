#pragma once

#include <cochat/batch_file.hpp>
#include <cstdint>
#include <string>
#include <string_view>

#include "stages/line_file.hpp"

namespace cochat::stages {

/// One line of a file of requests.
struct RequestLine {
  std::string custom_id;
  ChatRequest request;
  std::uint64_t hash = 0;  ///< Of the body with its defaults. It is stored, so it must not change.
};

/// Throws an `Error` of kind `invalid_request` that starts with the line's number.
RequestLine parse_request_line(const FileLine& line, const RequestDefaults& defaults);

/// 64-bit FNV-1a.
std::uint64_t stable_hash(std::string_view bytes);

}  // namespace cochat::stages
