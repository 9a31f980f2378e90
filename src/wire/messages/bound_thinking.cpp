#include <algorithm>
#include <set>

#include "base/hash.hpp"
#include "base/json_access.hpp"
#include "values/roles.hpp"
#include "wire/messages/request.hpp"
#include "wire/turn/turn.hpp"

namespace cochat::wire::messages {
namespace {

// A binding is "PREFIX/PREVIOUS": a hash of all that was sent before the answer but for thinking,
// and one of the last thinking that was sent. The hashes take what Anthropic compares, so cache
// marks, the order of tools and the spelling of a text as a string or a block do not count.

constexpr std::string_view unhashed = "cache_control";

ContentHash hash_of_head(const ChatRequest& request, const RequestStyle& style) {
  std::uint64_t tools = 0;
  for (const ToolDefinition& tool : request.tools) {
    ContentHash hash;
    hash.add_text(tool.name).add_text(tool.description).add_number(tool.strict == true ? 1 : 0);
    tools += (tool.parameters ? hash.add_members(*tool.parameters) : hash).value();
  }
  ContentHash head;
  for (const json::object* members : {&request.extra, &style.extra_body}) {
    for (const json::value& tool : items_of(member(*members, "tools"))) {
      if (tool.is_object()) tools += ContentHash().add_members(tool.get_object(), unhashed).value();
    }
    if (const json::value* system = member(*members, "system")) head.add_json(*system);
  }
  return head.add_number(tools);
}

bool is_thought(const TurnItem& item) { return item.kind == TurnItem::Kind::reasoning; }

/// Follows a conversation, and leaves only its latest run of valid thinking.
class ThinkingRun {
 public:
  ThinkingRun(ContentHash head, bool keeps_stale)
      : head_(head), prefix_(head), keeps_stale_(keeps_stale) {}

  void add(Message& message) {
    if (message.role == Role::assistant) return add_turn(message);
    in_head_ = in_head_ && values::is_instruction(message);
    role_ = in_head_ ? "system" : "user";
    if (message.role == Role::tool)
      prefix_.add_text(message.tool_call_id).add_number(message.is_error ? 1 : 0);
    add_text(message.content);
    add_parts(message);
    if (in_head_) head_ = prefix_;
    starts_.clear();
  }

  std::string binding() const { return std::to_string(prefix_.value()) + '/' + previous_; }
  /// The thinking that cannot be sent, in no order.
  const std::vector<TurnItem*>& stale() const noexcept { return stale_; }

 private:
  void add_text(std::string_view text) {
    if (text = trimmed(text); !text.empty()) prefix_.add_text(role_).add_text(text);
  }

  void add_parts(const Message& message) {
    for (const ContentPart& part : message.parts) {
      if (part.kind() == ContentPart::Kind::text) add_text(part.data());
      if (part.kind() != ContentPart::Kind::text)
        prefix_.add_text(part.data()).add_members(part.attributes(), unhashed);
    }
  }

  void add_turn(Message& message) {
    role_ = "assistant";
    in_head_ = false;
    auto thought = message.turn.items.begin();
    const SentTurn turn = turn_to_send(message);
    for (const SentItem& item : turn.items) {
      // One message may hold several answers, each of which began before one of its items.
      starts_.insert(std::to_string(prefix_.value()));
      const std::string_view type = text_of(member(item.members, "type"));
      if (type.ends_with("thinking")) {
        thought = std::find_if(thought, message.turn.items.end(), is_thought);
        if (thought != message.turn.items.end()) judge(*thought++);
      } else if (item.text) {
        add_text(*item.text);
      } else if (item.call != nullptr) {
        prefix_.add_text(item.call->id).add_text(item.call->name).add_text(item.call->arguments);
      } else {
        if (type == "compaction") prefix_ = head_;  // It stands for the messages before it.
        prefix_.add_members(item.members, unhashed);
      }
    }
    add_parts(message);
  }

  void judge(TurnItem& thought) {
    const std::string_view binding = thought.binding;
    const std::string_view prefix = binding.substr(0, binding.find('/'));
    if (!binding.empty() && !keeps_stale_) {
      if (!starts_.contains(prefix)) return stale_.push_back(&thought);
      // If it did not follow the thinking before it, that was left out then, and must stay out.
      const bool is_of_same_answer = !kept_.empty() && kept_.back()->binding == binding;
      if (!is_of_same_answer &&
          binding.substr(std::min(prefix.size() + 1, binding.size())) != previous_) {
        std::ranges::copy(std::exchange(kept_, {}), std::back_inserter(stale_));
      }
    }
    kept_.push_back(&thought);
    previous_ =
        std::to_string(ContentHash().add_members(thought.native, unhashed).value() % 1'000'000);
  }

  ContentHash head_;  // The tools and the instructions.
  ContentHash prefix_;
  bool keeps_stale_;
  bool in_head_ = true;
  std::string_view role_;
  std::set<std::string, std::less<>> starts_;  // The prefixes of the items of the latest turn.
  std::string previous_;
  std::vector<TurnItem*> kept_;
  std::vector<TurnItem*> stale_;
};

}  // namespace

std::string bind_thinking(ChatRequest& request, const RequestStyle& style, Dropped& dropped) {
  const auto erase = [&](auto is_unwanted) {
    std::size_t count = 0;
    for (Message& message : request.messages)
      count += std::erase_if(message.turn.items, is_unwanted);
    if (count > 0) dropped.emplace_back("thinking");
  };
  if (style.changes.omits_thinking) erase(is_thought);
  ThinkingRun run(hash_of_head(request, style),
                  style.changes.reasoning == ReasoningDemand::every_turn);
  for (Message& message : request.messages) run.add(message);
  for (TurnItem* thought : run.stale()) thought->is_withdrawn = true;
  erase([](const TurnItem& item) { return item.is_withdrawn; });
  return run.binding();
}

}  // namespace cochat::wire::messages
