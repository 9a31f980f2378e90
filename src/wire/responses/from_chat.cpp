#include "wire/responses/from_chat.hpp"

#include <cochat/json.hpp>
#include <utility>

#include "base/json_access.hpp"
#include "wire/request/origin.hpp"
#include "wire/request/translation.hpp"
#include "wire/responses/dialect.hpp"
#include "wire/turn/turn.hpp"

namespace cochat::wire::responses {
namespace {

/// Leaves in `extra` only what cochat does not model, by reading what a server would be sent.
void take_in_extras(ChatRequest& request, const json::object& defaults) {
  if (request.extra.empty() && defaults.empty()) return;
  const bool replaces_messages = request.extra.contains("messages");
  std::vector<Message> messages = std::exchange(request.messages, {});
  json::value body = parse_json(to_json(request));
  json::object& members = body.get_object();
  const bool has_limit = members.contains("max_tokens");
  for (const auto& [name, value] : defaults) {
    if (!has_limit || name != "max_completion_tokens") members.emplace(name, value);
  }
  request = request_from_json(body);
  if (!replaces_messages) request.messages = std::move(messages);
}

void translate_extra(json::object& extra, const Unsupported& unsupported) {
  for (const auto& [name, value] : std::exchange(extra, {})) {
    if (is_one_of(name, {"metadata", "prompt_cache_key", "prompt_cache_retention",
                         "safety_identifier", "service_tier", "store", "user"})) {
      extra[name] = value;
    } else if (name == "verbosity") {
      extra["text"].emplace_object()[name] = value;
    } else if (name != "modalities" || value != json::array(1, "text")) {
      unsupported.refuse(name);
    }
  }
}

}  // namespace

EncodedRequest encode_chat_request(ChatRequest request, RequestStyle style, Operation operation) {
  const std::vector<Message> turns = request.messages;
  adopt(request, chat_format, style);
  if (turns.size() == request.messages.size()) {
    for (std::size_t i = 0; i < turns.size(); ++i) request.messages[i].turn = turns[i].turn;
  }
  take_in_extras(request, std::exchange(style.extra_body, {}));
  request.spelling.notes.reset();  // With them goes its origin, whose members are translated here.
  translate_extra(request.extra, Unsupported(responses_format, style));
  return encode_request(std::move(request), style, operation);
}

}  // namespace cochat::wire::responses
