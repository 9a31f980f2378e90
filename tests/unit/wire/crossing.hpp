#pragma once

#include "support/errors.hpp"
#include "support/serving.hpp"
#include "turn_events.hpp"

namespace cochat::test {

/// A caller's request on its way to a server. It says "Hi", unless `members` has a conversation.
struct Crossing {
  Crossing(std::string_view from, std::string_view to, const std::string& members,
           const wire::RequestStyle& style = {})
      : target(to) {
    json::object body = parse_json('{' + members + '}').as_object();
    body.emplace(from == "responses" ? "input" : "messages",
                 parse_json(R"([{"role":"user","content":"Hi"}])"));
    encoded = dialect_named(to).encode(received_in(from, body), style, wire::Operation::stream);
    sent = parse_json(encoded.body);
  }

  /// What was sent at `pointer`, as text, or empty.
  std::string at(std::string_view pointer) const {
    boost::system::error_code missing;
    const json::value* found = sent.find_pointer(pointer, missing);
    if (found == nullptr) return "";
    return found->is_string() ? std::string(found->get_string()) : to_json(*found);
  }

  /// What the client makes of the server's `reply`.
  Decoded answered(std::string_view reply) const {
    Delivery delivery = in_dialect(target, encoded.expected);
    delivery.mends = encoded.expected.mends;
    return decode(reply, delivery);
  }

  std::string target;
  wire::EncodedRequest encoded;
  json::value sent;
};

/// The name by which such a request is refused.
inline std::string refused(std::string_view from, std::string_view to, const std::string& members) {
  return error_of([&] { return Crossing(from, to, members); }).details().param;
}

/// A whole stream of Messages with these pieces of text.
inline std::string claude_saying(const std::vector<std::string>& pieces) {
  std::string stream;
  for (const std::string& piece : pieces) {
    stream +=
        typed_event("content_block_delta", R"("index":0,"delta":{"type":"text_delta","text":)" +
                                               to_json(json::value(piece)) + '}');
  }
  return stream + typed_event("message_delta", R"("delta":{"stop_reason":"end_turn"})") +
         typed_event("message_stop");
}

}  // namespace cochat::test
