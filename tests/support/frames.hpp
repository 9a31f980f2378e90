#pragma once

#include <boost/json/parse.hpp>
#include <boost/json/value.hpp>
#include <cochat/json.hpp>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace cochat::test {

/// The SSE frames that cochat wrote, taken apart.
struct Frames {
  /// Throws unless `text` is whole frames, with nothing after `[DONE]`.
  explicit Frames(std::string_view text) {
    for (std::size_t end = 0; !text.empty(); text.remove_prefix(end + 2)) {
      end = text.find("\n\n");
      const std::string_view frame = text.substr(0, end);
      if (end == std::string_view::npos || is_done) throw std::runtime_error(std::string(text));
      if (frame.starts_with(':')) {
        ++comments;
      } else if (frame == "data: [DONE]") {
        is_done = true;
      } else {
        events.push_back(boost::json::parse(frame.substr(std::string_view("data: ").size())));
      }
    }
  }

  /// The JSON at `pointer` in each event that has it. Strings are without quotes.
  std::vector<std::string> all(std::string_view pointer) const {
    std::vector<std::string> found;
    for (const boost::json::value& event : events) {
      boost::system::error_code absent;
      const boost::json::value* value = event.find_pointer(pointer, absent);
      if (value == nullptr) continue;
      found.push_back(value->is_string() ? std::string(value->get_string()) : to_json(*value));
    }
    return found;
  }

  std::string text() const {
    std::string joined;
    for (const std::string& piece : all("/choices/0/delta/content")) joined += piece;
    return joined;
  }

  std::vector<boost::json::value> events;
  int comments = 0;
  bool is_done = false;
};

}  // namespace cochat::test
