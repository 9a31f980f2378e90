#pragma once

// The rules for any bytes in a dialect that carries its turns.

#include <algorithm>
#include <random>

#include "shortcut_rule.hpp"
#include "support/dialects.hpp"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t max_size);

namespace cochat::fuzz {

inline void check_turn(std::string_view dialect, std::string_view body) {
  test::Delivery delivery =
      test::in_dialect(dialect, {.max_tokens = 9, .is_json = body.size() % 2 == 0});
  if (body.size() % 7 == 0) delivery.limits.event_bytes = 1500;
  const test::Decoded decoded = decode_both_ways(body, delivery);
  decode_both_ways(with_variations(body), delivery);
  // A prefix that ended in order could pass for a whole answer, whose last character is then
  // mended.
  delivery.failure.emplace(ErrorKind::connection, "cut off");
  const test::Decoded start =
      test::decode(body.substr(0, body.rfind("\n\n", body.size() / 2) + 2), delivery);

  const ChatCompletion answer = decoded.answer();
  require(decoded.error || answer.choices.size() == 1, "a success has one choice");
  // One JSON body gives nothing before its end, so what follows a prefix can spoil all of it.
  const bool is_stream = body.find_first_not_of("\xEF\xBB\xBF \t\r\n") < body.find_first_of("{[");
  require(!is_stream || !start.error || answer.text().starts_with(start.answer().text()),
          "a prefix gives a prefix");
  for (const ChatChunk& chunk : decoded.chunks) {
    for (const std::string_view text :
         {chunk.id(), chunk.text(), chunk.reasoning(), chunk.refusal()}) {
      require_utf8(text);
    }
    for (const ToolCallDelta& call : chunk.tool_calls()) {
      require_utf8(call.name + ' ' + call.arguments + ' ' + call.id);
    }
  }
  // `sent_in()` throws unless the turn goes back as JSON.
  for (const char* next : {"responses", "messages", "gemini"}) {
    test::sent_in(next, ChatRequest({Message::user("Hi"), answer.to_message()}));
  }
}

/// Changes bytes, or drops, repeats or moves an event, which changing bytes seldom does.
inline std::size_t mutate_events(std::uint8_t* data, std::size_t size, std::size_t max_size,
                                 unsigned seed) {
  std::minstd_rand random(seed);
  if (size == 0 || random() % 2 == 0) return LLVMFuzzerMutate(data, size, max_size);
  std::string body(as_text(data, size));
  const auto start_near = [&](std::size_t at) { return std::min(body.rfind("data:", at), at); };
  const std::size_t start = start_near(random() % size);
  const std::string event = body.substr(start, body.find("data:", start + 1) - start);
  const auto change = random() % 3;
  if (change != 0) body.erase(start, event.size());
  if (change != 1) body.insert(start_near(random() % (body.size() + 1)), event);
  body.resize(std::min(body.size(), max_size));
  std::ranges::copy(body, data);
  return body.size();
}

}  // namespace cochat::fuzz
