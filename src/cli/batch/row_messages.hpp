#pragma once

#include <boost/json/value.hpp>
#include <string_view>

namespace cochat::cli {

// Lists of messages as JSON in OpenAI's form. A batch hashes them, so their form must not change.

/// The one message of a prompt.
boost::json::array user_messages(std::string_view prompt);
/// The list in a cell, or in a cell's text, in OpenAI's or ShareGPT's form. Throws an `Error`.
boost::json::array read_messages(const boost::json::value& cell);
/// Puts `text` first, unless it is blank or the list has instructions already.
void add_system(boost::json::array& messages, std::string_view text);
bool ends_with_answer(const boost::json::array& messages);

}  // namespace cochat::cli
