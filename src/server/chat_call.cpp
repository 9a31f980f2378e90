#include "server/chat_call.hpp"

#include <boost/json/error.hpp>
#include <cochat/error.hpp>
#include <utility>

#include "base/errors.hpp"
#include "base/json_arena.hpp"
#include "base/json_parser.hpp"
#include "base/text.hpp"
#include "server/dialects/served_dialect.hpp"
#include "values/request_weight.hpp"
#include "values/source.hpp"

namespace cochat::server {

json::value parse_body(std::string_view body, std::size_t depth, const json::storage_ptr& storage) {
  // JavaScript leaves half a surrogate pair where it cuts a string, and providers accept that.
  ParsedJson parsed =
      parse_leniently(without_byte_order_mark(body), depth, storage, wire::JsonCharge::storage());
  if (parsed.error) {
    throw request_error(parsed.error == json::error::too_deep
                            ? "the request's JSON is nested more than " + std::to_string(depth) +
                                  " deep"
                            : "the request's body is not JSON: " + parsed.error.message());
  }
  if (parsed.was_repaired) replace_surrogates(parsed.value);
  return std::move(parsed.value);
}

ServedRequest read_served(Api api, json::value body, Reservation& memory) {
  const wire::ServedDialect& dialect = wire::served_dialect(api);
  wire::AnswerForm form = dialect.decode_answer_form(body);
  ServedRequest served;
  served.chat = dialect.decode_request(std::move(body), memory);
  served.answer.api = api;
  served.answer.model = std::move(form.model);
  served.answer.stream = form.is_streamed;
  served.answer.include_usage = form.has_usage;
  served.answer.items_in_ids = form.has_items_in_ids;
  return served;
}

ServedRequest read_chat_call(Api api, InputBuffer body, const ServerConfig& config,
                             Reservation& memory) {
  std::optional<wire::JsonCharge> charge(memory.account());
  const auto arena = std::make_shared<JsonArena>(wire::JsonCharge::storage());
  json::value json = parse_body(bytes_in(body), config.limits.json_depth, arena.get());
  body = InputBuffer();
  // The request is made, and copied for its sources. An item may become a message and a source.
  memory.resize(bytes_per_call + 2 * weight_of(json, sizeof(Message) + sizeof(detail::Source)));
  ServedRequest call = read_served(api, std::move(json), memory);
  charge.reset();
  arena->share();
  memory.resize(bytes_per_call + values::weight_of(call.chat));
  call.answer.times = config.times;
  const auto mapped = config.model_map.find(call.chat.model);
  if (mapped != config.model_map.end()) call.chat.model = mapped->second;
  return call;
}

}  // namespace cochat::server
