#include "values/kept_request.hpp"

#include <algorithm>
#include <utility>

#include "values/request_weight.hpp"
#include "values/source.hpp"

namespace cochat::values {
namespace {

/// The message at `place` of those that its source was read as, if `message` equals that.
const Message* same_in_source(const Message& message, std::size_t place) {
  const detail::Source* source = message.source.get();
  if (source == nullptr || place >= source->as_read.messages.size()) return nullptr;
  const Message& as_read = source->as_read.messages[place];
  return message == as_read ? &as_read : nullptr;
}

}  // namespace

KeptRequest::KeptRequest(ChatRequest& request)
    : rest_(bare_settings_of(request)),
      has_tools_as_read_(request.source.api() && request.tools == request.source.get()->tools),
      weight_(weight_of(request)) {
  if (!has_tools_as_read_) rest_.tools = request.tools;

  messages_.reserve(request.messages.size());
  rest_.messages.reserve(std::ranges::count_if(
      request.messages, [](const Message& each) { return each.source.get() == nullptr; }));
  std::size_t place = 0;
  for (const Message& message : request.messages) {
    const bool shares_source =
        !messages_.empty() && messages_.back().source.get() == message.source.get();
    place = shares_source ? place + 1 : 0;
    messages_.push_back({message.source, same_in_source(message, place)});
    if (messages_.back().as_read == nullptr) rest_.messages.push_back(message);
  }
}

ChatRequest KeptRequest::copy() const {
  ChatRequest request = rest_;
  if (has_tools_as_read_) request.tools = copy_of(request.source.get()->tools);
  std::vector<Message> others = std::exchange(request.messages, {});
  auto other = others.begin();
  request.messages.reserve(messages_.size());
  for (const auto& [source, as_read] : messages_) {
    request.messages.push_back(as_read != nullptr ? Message(*as_read) : std::move(*other++));
    request.messages.back().source = source;
  }
  return request;
}

}  // namespace cochat::values
