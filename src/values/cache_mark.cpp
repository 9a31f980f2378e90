#include "values/cache_mark.hpp"

namespace cochat {
namespace {

constexpr std::string_view cache_mark = "cache_control";

/// Gateways take Anthropic's own member in chat completions too.
void mark_for_cache(boost::json::object& members, std::string_view ttl) {
  boost::json::object& control = members[cache_mark].emplace_object();
  control["type"] = "ephemeral";
  if (!ttl.empty()) control["ttl"] = ttl;
}

}  // namespace

ContentPart ContentPart::cached(std::string_view ttl) const {
  ContentPart marked = *this;
  mark_for_cache(marked.attributes_, ttl);
  return marked;
}

Message Message::cached(std::string_view ttl) const {
  Message marked = *this;
  mark_for_cache(marked.extra, ttl);
  return marked;
}

struct detail::PartAccess {
  static boost::json::object& attributes(ContentPart& part) { return part.attributes_; }
};

void values::remove_cache_marks(ChatRequest& request) {
  request.extra.erase(cache_mark);
  if (boost::json::value* tools = request.extra.if_contains("tools"); tools && tools->is_array()) {
    for (boost::json::value& tool : tools->get_array()) {
      if (tool.is_object()) tool.get_object().erase(cache_mark);
    }
  }
  for (Message& message : request.messages) {
    message.extra.erase(cache_mark);
    for (ContentPart& part : message.parts) detail::PartAccess::attributes(part).erase(cache_mark);
    for (ToolCall& call : message.tool_calls) call.extra.erase(cache_mark);
  }
}

}  // namespace cochat
