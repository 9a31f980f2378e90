#include "wire/dialect.hpp"

#include <algorithm>
#include <cochat/error.hpp>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "wire/chat/dialect.hpp"
#include "wire/gemini/dialect.hpp"
#include "wire/messages/dialect.hpp"
#include "wire/request/translation.hpp"
#include "wire/responses/dialect.hpp"

namespace cochat {
namespace wire {
namespace {

constexpr std::array dialects{
    &chat::dialect,
    &responses::dialect,
    &messages::dialect,
    &gemini::dialect,
};

template <class Test>
const Dialect* find_dialect(Test test) {
  const auto found =
      std::ranges::find_if(dialects, [&](const Dialect* each) { return test(*each); });
  return found != dialects.end() ? *found : nullptr;
}

}  // namespace

std::string_view Dialect::path_of(Operation operation, std::string_view model) const {
  if (operation == Operation::embed && route_embed != nullptr) return route_embed(model).path;
  return std::array{paths.stream, paths.complete, paths.count, paths.embed, paths.list_models}.at(
      static_cast<std::size_t>(operation));
}

EncodedRequest Dialect::encode(ChatRequest request, const RequestStyle& style,
                               Operation operation) const {
  // Servers refuse a choice among no tools, and only here is it known whether the client adds any.
  if (request.tool_choice == ToolChoice::none && request.tools.empty() && !request.source.api() &&
      !request.extra.contains("tools") && !style.extra_body.contains("tools")) {
    request.tool_choice.reset();
  }
  Translation translation(request, *this, style);
  translation.run();
  EncodedRequest encoded = encode_request(request, style, operation);
  for (const std::string& each : encoded.dropped) translation.leave_out(each);
  encoded.dropped = translation.take_dropped();
  if (!encoded.own_limit) encoded.own_limit = translation.translated_limit();
  if (translation.mends() == AnswerMends()) return encoded;
  if (encoded.expected.choices > 1) {
    throw param_error("n", "the dialect \"" + std::string(name) +
                               "\" does not take these stop texts or tools as they are, and cochat "
                               "makes up for that only in one choice: leave \"n\" out");
  }
  encoded.expected.mends = std::make_shared<AnswerMends>(std::move(translation.mends()));
  return encoded;
}

const Dialect& dialect_of(Api api) {
  const Dialect* found = find_dialect([&](const Dialect& each) { return each.api == api; });
  return found != nullptr ? *found : throw request_error("no such dialect");
}

const Dialect* dialect_named(std::string_view name) {
  return find_dialect([&](const Dialect& each) { return equal_in_any_case(each.name, name); });
}

const Dialect* dialect_of_event(std::string_view type) {
  return find_dialect([&](const Dialect& each) {
    return std::ranges::any_of(each.event_prefixes, [&](std::string_view prefix) {
      return !prefix.empty() && type.starts_with(prefix);
    });
  });
}

}  // namespace wire

std::string_view to_string(Api api) { return wire::dialect_of(api).name; }

Api api_named(std::string_view name) {
  if (const wire::Dialect* dialect = wire::dialect_named(name)) return dialect->api;
  std::string message = "must be";
  for (const wire::Dialect* each : wire::dialects) {
    if (each != wire::dialects.front()) message += each == wire::dialects.back() ? " or" : ",";
    message.append(" ").append(each->name);
  }
  throw request_error("the dialect " + message);
}

}  // namespace cochat
