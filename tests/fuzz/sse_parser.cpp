// Any split of any bytes gives the same events.

#include "wire/reply/sse_parser.hpp"

#include <cochat/error.hpp>
#include <string>
#include <vector>

#include "require.hpp"

namespace {

std::vector<std::string> events_of(std::string_view body, std::size_t piece_size) {
  cochat::wire::SseParser parser(300);
  std::vector<std::string> seen;
  const auto note = [&](const cochat::wire::SseEvent& event) {
    seen.emplace_back(event.data);
    seen.emplace_back(event.name);
    seen.emplace_back(event.error_field).append(event.is_ended ? "" : "...");
  };
  try {
    for (std::size_t at = 0; at < body.size(); at += piece_size) {
      const std::string_view part = body.substr(at, piece_size);
      const std::vector<char> piece(part.begin(), part.end());
      std::string_view input(piece.data(), piece.size());
      while (const auto event = parser.next(input)) note(*event);
    }
    if (const auto event = parser.finish()) note(*event);
    seen.emplace_back(parser.foreign_text());
  } catch (const cochat::Error& error) {
    seen.emplace_back(error.what());
  }
  return seen;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view body = cochat::fuzz::as_text(data, size);
  cochat::fuzz::require(events_of(body, size) == events_of(body, 1 + size % 13),
                        "events do not depend on where reads end");
  return 0;
}
