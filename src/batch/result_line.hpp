#pragma once

#include <cochat/batch.hpp>
#include <cstdint>
#include <string>
#include <string_view>

namespace cochat::batching {

/// What resuming needs from one line of a batch's output.
struct ResultLine {
  std::string custom_id;
  std::uint64_t request_hash = 0;
  bool succeeded = false;
  bool has_answer = false;  ///< A failure has one too, if the answer's form is what failed.
  bool is_cut_off = false;  ///< Whether a choice reached the token limit.
};

/// The line for a result, without a line end.
std::string format_result_line(const BatchResult& result, std::string_view custom_id,
                               std::uint64_t request_hash);
/// Throws an `Error` of kind `invalid_request` if this version did not, or could not, write it.
ResultLine parse_result_line(std::string_view text);
/// The line `text`, which `parse_result_line()` takes, with another `custom_id`.
std::string with_custom_id(std::string_view text, std::string_view custom_id);
/// Whether `text` is what an interrupted write of a result leaves behind.
bool is_torn_result_line(std::string_view text);

}  // namespace cochat::batching
