#include "server/chat_call.hpp"

#include <boost/json/error.hpp>
#include <cochat/error.hpp>
#include <string_view>
#include <utility>

#include "base/json_repair.hpp"
#include "base/text.hpp"
#include "server/dialects/served_dialect.hpp"

namespace cochat::server {

boost::json::value parse_body(std::string_view body, std::size_t depth, ChargedResource& resource) {
  // JavaScript leaves half a surrogate pair where it cuts a string, and providers accept that.
  ParsedJson parsed = parse_leniently(without_byte_order_mark(body), depth, &resource, &resource);
  if (parsed.error) {
    throw Error(ErrorKind::invalid_request,
                parsed.error == boost::json::error::too_deep
                    ? "the request's JSON is nested more than " + std::to_string(depth) + " deep"
                    : "the request's body is not JSON: " + parsed.error.message());
  }
  if (parsed.was_repaired) replace_surrogates(parsed.value);
  return std::move(parsed.value);
}

AnswerOptions read_answer_options(Api api, const boost::json::value& body) {
  wire::AnswerForm form = wire::served_dialect(api).decode_answer_form(body);
  AnswerOptions options;
  options.api = api;
  options.model = std::move(form.model);
  options.stream = form.is_streamed;
  options.include_usage = form.has_usage;
  return options;
}

ServedRequest read_chat_call(Api api, std::string body, const ServerConfig& config,
                             Reservation& memory) {
  ChargedResource resource(*memory.account());
  const boost::json::value json = parse_body(body, config.limits.json_depth, resource);
  std::string().swap(body);
  // A message counts twice, as a vector grows. In the other dialects an item may become an entry,
  // and tools are kept both as they came and as other dialects take them.
  const std::size_t copies = api == Api::chat_completions ? 1 : 2;
  memory.resize(bytes_per_call + copies * weight_of(json, 2 * sizeof(Message)));
  ServedRequest call;
  call.chat = wire::served_dialect(api).decode_request(json, memory);
  call.answer = read_answer_options(api, json);
  call.answer.times = config.times;
  const auto mapped = config.model_map.find(call.chat.model);
  if (mapped != config.model_map.end()) call.chat.model = mapped->second;
  return call;
}

}  // namespace cochat::server
