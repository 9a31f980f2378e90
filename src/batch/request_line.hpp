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
  std::uint64_t hash = 0;   ///< Of the body with its defaults. It is stored, so it must not change.
  boost::json::value body;  ///< What was hashed.
};

/// Reads what `BatchInput::next()` gave. Throws an `Error` of kind `invalid_request`.
RequestLine read_request_line(boost::json::value json, std::size_t line_number,
                              const RequestDefaults& defaults);

/// The next request of `source`, or none at its end. Throws an `Error` of kind `invalid_request`
/// that starts with the line's number.
std::optional<RequestLine> next_request(BatchInput& source, const RequestDefaults& defaults);

/// The hash that a request would have with another token limit, in a time that does not grow with
/// the request.
class OtherLimits {
 public:
  /// `stored_hash` is the hash that is looked for.
  OtherLimits(const RequestLine& line, std::uint64_t stored_hash);

  /// The request's own limit, or 0.
  std::int64_t own() const { return own_; }
  /// Whether the request would have that hash with this limit, or for 0 with none.
  bool has_hash_with(std::int64_t limit) const;

 private:
  std::int64_t own_ = 0;
  bool has_hash_with_none_ = false;
  std::uint64_t hash_before_ = 0;  // Of the text before the limit's digits.
  std::uint64_t hash_after_ = 0;   // What it must be after them.
};

}  // namespace cochat::batching
