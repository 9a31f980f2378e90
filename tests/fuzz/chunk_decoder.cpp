// The shortcut, fed in pieces, gives just what the full decoder gives for the whole.

#include <cochat/json.hpp>

#include "require.hpp"
#include "support/decoding.hpp"

namespace {

using namespace cochat;

void check_texts(const ChatChunk& chunk) {
  fuzz::require_utf8(chunk.id());
  for (const ChoiceDelta& choice : chunk.choices()) {
    for (const std::string_view text : {choice.content(), choice.reasoning(), choice.refusal()}) {
      fuzz::require_utf8(text);
    }
    for (const ToolCallDelta& call : choice.tool_calls()) {
      fuzz::require_utf8(call.name + ' ' + call.arguments + ' ' + call.id);
    }
  }
}

/// One of the events in `body` three times, and once with a small change that its last bytes
/// choose. Random changes to a stream seldom leave two events almost alike, as the shortcut needs
/// them.
std::string near_copies(std::string_view body) {
  constexpr std::size_t tail_size = 8;
  if (body.size() <= tail_size) return "";
  const std::string_view tail = body.substr(body.size() - tail_size);
  const auto number = [&](std::size_t i) { return static_cast<unsigned char>(tail[i]); };
  std::string_view event = body.substr(std::min(body.find("data:", number(0) * 4U), body.size()));
  event = event.substr(0, event.find("\n\n"));
  std::string changed(event);
  changed.replace(event.size() - std::min<std::size_t>(number(1), event.size()), number(2) % 4,
                  tail.substr(3, number(2) / 4 % 6));
  const std::string same = std::string(event) + "\n\n";
  return same + same + changed + "\n\n" + same;
}

void compare(std::string_view body, test::Delivery& pieces) {
  test::Delivery whole;
  whole.patterns = nullptr;
  pieces.piece_size = [size = 1 + body.size() % 97] { return size; };
  const test::Decoded decoded = test::decode(body, whole);
  fuzz::require(decoded == test::decode(body, pieces), "the shortcut and splits change nothing");
  for (const ChatChunk& chunk : decoded.chunks) check_texts(chunk);
  fuzz::require_utf8(to_json(decoded.answer()));
  fuzz::require(decoded.error || !decoded.answer().choices.empty(), "a success has a choice");
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view body = fuzz::as_text(data, size);
  test::Delivery pieces;  // Each answer meets the patterns that those before it left.
  compare(body, pieces);
  compare(near_copies(body), pieces);
  compare(body.substr(std::min(body.find("data:", size / 2), size)), pieces);
  return 0;
}
