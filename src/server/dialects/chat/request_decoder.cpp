
#include "server/dialects/chat/served.hpp"
#include "server/dialects/request_reader.hpp"
#include "server/dialects/wrapper.hpp"
#include "wire/chat/dialect.hpp"
#include "wire/chat/members.hpp"
#include "wire/turn/turn.hpp"

namespace cochat::wire::chat {

void wrap_turn(ChoiceDelta& choice) {
  Turn turn = choice.turn();
  Turn withdrawn;
  std::ranges::copy_if(turn.items, std::back_inserter(withdrawn.items), &TurnItem::is_withdrawn);
  choice.set_turn(std::move(withdrawn));
  std::erase_if(turn.items,
                [](const TurnItem& item) { return !item.is_finished || item.is_withdrawn; });
  const auto details = items_of(member(choice.message_extra(), reasoning_details));
  const auto is_wrapped = [](const json::value& each) { return is_wrapper(member(&each, "data")); };
  if (turn.items.empty() && std::ranges::none_of(details, is_wrapped)) return;
  json::object inner;
  inner[reasoning_details] = json::array(details.begin(), details.end());
  json::object extra = other_members(choice.message_extra(), {reasoning_details});
  extra[reasoning_details].emplace_array().push_back(
      json::object{{"type", "reasoning.encrypted"},
                   {"data", wrap({{"extra", with_stored_turn(std::move(inner), turn)}})}});
  choice.set_message_extra(std::move(extra));
}

ChatRequest decode_request(json::value wire, Reservation& memory) {
  ChatRequest request = decode_request(std::move(wire), true);
  for (Message& message : request.messages) {
    json::array details;
    bool has_wrapper = false;
    for (const json::value& detail : items_of(member(message.extra, reasoning_details))) {
      const std::optional<json::value> contents = unwrap(member(&detail, "data"), memory);
      has_wrapper = has_wrapper || contents;
      const auto inner = contents ? items_of(member(member(&*contents, "extra"), reasoning_details))
                                  : std::span(&detail, 1);
      // Boost 1.81's insert() of a range would leave the copies in the storage of `contents`.
      for (const json::value& entry : inner) details.push_back(entry);
    }
    if (!has_wrapper) continue;
    message.extra[reasoning_details] = std::move(details);
    message.turn = take_stored_turn(message.extra);
  }
  return request;
}

AnswerForm decode_answer_form(const json::value& body) {
  AnswerForm form = read_answer_form(body);
  const RequestField top(&body);
  const RequestField usage(top["stream_options"]["include_usage"].get(), "include_usage");
  form.has_usage = usage.flag().value_or(false);
  return form;
}

}  // namespace cochat::wire::chat
