#pragma once

#include <string>

#include "support/script_server.hpp"

namespace cochat::test {

/// An event of Gemini's with these parts, these other members in its candidate, and these beside
/// that. Each of the last two starts with a comma.
inline std::string gemini_event(const std::string& parts, const std::string& in_candidate = "",
                                const std::string& beside = "") {
  std::string data = R"({"candidates":[{"content":{"role":"model","parts":[)" + parts + "]}" +
                     in_candidate + "}]" + beside + '}';
  std::erase(data, '\n');
  return event(data);
}

inline const std::string gemini_stop = R"(,"finishReason":"STOP")";

/// A whole stream of one event.
inline std::string gemini_saying(const std::string& parts) {
  return gemini_event(parts, gemini_stop);
}

}  // namespace cochat::test
