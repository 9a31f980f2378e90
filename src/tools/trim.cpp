#include <algorithm>
#include <cochat/trim.hpp>
#include <cstddef>
#include <limits>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "values/roles.hpp"
#include "values/token_estimate.hpp"

namespace cochat {
namespace {

constexpr std::size_t never_dropped = std::numeric_limits<std::size_t>::max();

/// For each message, the index of the first one that it is dropped with.
std::vector<std::size_t> drop_groups(const std::vector<Message>& messages) {
  std::size_t after_question = messages.size();
  while (after_question > 0 && messages[after_question - 1].role != Role::user) --after_question;

  std::vector<std::size_t> groups;
  std::map<std::string_view, std::size_t> group_of_call;
  std::size_t current = 0;
  for (const Message& message : messages) {
    const std::size_t index = groups.size();
    if (message.role == (index < after_question ? Role::user : Role::assistant)) current = index;
    for (const ToolCall& call : message.tool_calls) group_of_call[call.id] = current;
    const auto call = group_of_call.find(message.tool_call_id);
    const bool is_result = message.role == Role::tool && call != group_of_call.end();
    const bool instructs = values::is_instruction(message);
    groups.push_back(is_result ? call->second : current);
    if (instructs) groups.back() = never_dropped;
  }
  for (std::size_t& group : groups) {
    if (group == current || (after_question > 0 && group == after_question - 1)) {
      group = never_dropped;
    }
  }
  return groups;
}

}  // namespace

bool trim_chat(ChatRequest& chat, std::int64_t tokens,
               const std::function<std::int64_t(const ChatRequest&)>& estimate_tokens) {
  const auto fits = [&](const ChatRequest& request) {
    return (estimate_tokens ? estimate_tokens(request) : values::estimate_tokens(request)) <=
           tokens;
  };
  if (fits(chat)) return true;

  const std::vector<std::size_t> groups = drop_groups(chat.messages);
  ChatRequest trial = chat;
  const auto fits_from = [&](std::size_t first_group) {
    trial.messages.clear();
    for (std::size_t index = 0; index < groups.size(); ++index) {
      if (groups[index] >= first_group) trial.messages.push_back(chat.messages[index]);
    }
    return fits(trial);
  };
  // A binary search, since a real tokeniser reads the whole chat for each estimate.
  std::vector<std::size_t> cuts = groups;
  std::ranges::sort(cuts);
  const auto cut = std::ranges::partition_point(cuts, std::not_fn(fits_from));
  const bool is_within = fits_from(cut == cuts.end() ? never_dropped : *cut);
  chat.messages = std::move(trial.messages);
  return is_within;
}

}  // namespace cochat
