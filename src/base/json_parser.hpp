#pragma once

#include <boost/json/value.hpp>
#include <cstddef>
#include <string_view>

#include "base/json_tree.hpp"

namespace cochat::inline base {

/// What `parse_leniently` found.
struct JsonVerdict {
  boost::system::error_code error;
  /// Then a string may hold lone surrogates, each as three bytes: see `replace_surrogates`.
  bool was_repaired = false;
};

struct ParsedJson : JsonVerdict {
  boost::json::value value;
};

struct ParsedNode : JsonVerdict {
  const JsonNode* value = nullptr;  ///< Null after an error.
};

/// Parses JSON, and also what servers send for it. Bytes that are not UTF-8 become U+FFFD, `NaN`
/// becomes null, and `Infinity` and lone surrogates are kept. The value is made in `storage`, and
/// all else in `scratch`. Boost's parser would round some numbers wrongly, and take several times
/// as long for text with escapes.
ParsedJson parse_leniently(std::string_view text, std::size_t max_depth,
                           const boost::json::storage_ptr& storage = {},
                           const boost::json::storage_ptr& scratch = {});

/// The same into a tree, which is of no further use after an error.
ParsedNode parse_leniently(std::string_view text, std::size_t max_depth, JsonTree& tree);

/// Puts U+FFFD in place of each lone surrogate, which makes every string valid UTF-8.
void replace_surrogates(boost::json::value& value);

/// The surrogate whose three bytes start `text`, or 0.
char32_t leading_surrogate(std::string_view text) noexcept;

}  // namespace cochat::inline base
