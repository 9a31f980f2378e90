#include "wire/turn/turn_decoder.hpp"

#include <cochat/json.hpp>

#include "base/json_access.hpp"
#include "wire/errors/errors.hpp"
#include "wire/reply/reply_json.hpp"

namespace cochat::wire {

namespace {

std::string_view type_of_event(std::string_view name, const JsonNode& event) {
  const std::string_view type = text_of(member(&event, "type"));
  return type.empty() ? name : type;
}

}  // namespace

std::optional<DecodedEvent> TurnDecoder::decode_alone(std::string_view name,
                                                      const JsonNode& event) const {
  const std::string_view type = type_of_event(name, event);
  if (dialect_of_event(type) != &turn_.dialect()) return std::nullopt;
  return decode_piece({type, &event, member(&event, "delta")});
}

bool TurnDecoder::take(DecodedEvent& decoded, ChatChunk& first, std::vector<ChatChunk>& out) {
  turn_.write_to(out, &first);
  read_piece(decoded);
  return !turn_.awaits_first();
}

bool TurnDecoder::read_event(const SseEvent& event, std::vector<ChatChunk>& out) {
  const std::string_view data = trimmed(event.data);
  if (data == "[DONE]") return true;
  const bool is_unknown = !event.name.empty() && dialect_of_event(event.name) == nullptr;
  if (is_unknown && !data.starts_with('{')) return false;

  ReplyJson parsed(event, turn_.limits(), memory());
  const JsonNode* delta = member(parsed.value(), "delta");
  if (parsed.was_repaired()) parsed.mend();
  const JsonNode& value = parsed.value();
  const std::string_view type = type_of_event(event.name, value);
  const Dialect* dialect = dialect_of_event(type);
  if (dialect == &turn_.dialect()) {
    turn_.write_to(out);
    is_finished_ = read({type, &value, delta});
  } else if (dialect != nullptr || member(&value, "choices") != nullptr) {
    reject(value);
  } else if (type.empty() || type.ends_with("error") || member(&value, "error") != nullptr) {
    if (std::optional<Error> error = find_error(value)) throw *error;
  }
  return is_finished_;
}

void TurnDecoder::read_body(const JsonNode& body, std::vector<ChatChunk>& out) {
  turn_.write_to(out);
  is_finished_ = read_whole(body);
}

void TurnDecoder::finish(Ending ending, std::vector<ChatChunk>& out) {
  turn_.write_to(out);
  if (pending_failure() != nullptr) throw Error(*pending_failure());
  if (is_finished_ || (ending != Ending::broken && finish_unmarked())) return;
  throw truncated_error("the reply ended before the answer was complete");
}

void reject_reply(const JsonNode& reply, const Dialect& dialect) {
  if (std::optional<Error> error = find_error(reply)) throw *error;
  throw reply_error("the reply is not in the dialect \"" + std::string(dialect.name) +
                    "\": " + excerpt(json_of(reply)));
}

}  // namespace cochat::wire
