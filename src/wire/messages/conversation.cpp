#include "wire/messages/conversation.hpp"

#include <cochat/limits.hpp>

#include "base/json_access.hpp"
#include "base/json_repair.hpp"
#include "wire/messages/part_encoder.hpp"
#include "wire/request/call_ids.hpp"
#include "wire/turn/turn.hpp"

namespace cochat::wire::messages {
namespace {

std::string_view type_of(const BorrowedJson& block) {
  return text_of(member(block.members, "type"));
}
bool is_thinking(const BorrowedJson& block) { return type_of(block).ends_with("thinking"); }

/// Neighbouring messages of one role.
struct Run {
  bool is(std::string_view role) const { return text_of(member(members, "role")) == role; }

  json::object members;  ///< All but the content.
  std::vector<BorrowedJson> blocks = {};
  std::vector<BorrowedJson> results = {};  ///< They must come first.
};

class ConversationEncoder {
 public:
  ConversationEncoder(const RequestStyle& style, const Unsupported& unsupported)
      : style_(&style), unsupported_(&unsupported) {}

  void add(const Message& message) {
    const bool is_assistant = message.role == Role::assistant;
    std::vector<BorrowedJson> blocks = is_assistant ? turn_blocks(message) : said_blocks(message);
    if (message.role == Role::tool) blocks = {result_block(message, std::move(blocks))};
    json::object members = members_of(message);
    const bool has_only_role = members.size() == 1;
    if (blocks.empty() && has_only_role) return;
    const json::value* mark = member(message.extra, "cache_control");
    if (mark != nullptr && !blocks.empty() && !is_thinking(blocks.back()))
      blocks.back().members["cache_control"] = *mark;
    if (!is_assistant) end_turn();
    // Later instructions stay in place, since moving them would spoil the cache.
    if (runs_.empty() && has_only_role &&
        (message.role == Role::system || message.role == Role::developer)) {
      return add_system(std::move(blocks));
    }
    if (runs_.empty() || runs_.back().members != members) runs_.push_back({std::move(members)});
    Run& run = runs_.back();
    std::ranges::move(blocks,
                      std::back_inserter(message.role == Role::tool ? run.results : run.blocks));
  }

  Conversation take() {
    end_turn();
    bool is_in_turn = false;
    bool has_thought = false;
    for (Run& run : runs_) {
      if (run.is("user")) {
        is_in_turn = !run.results.empty();
      } else if (run.is("assistant") && !is_in_turn) {
        has_thought = std::ranges::any_of(run.blocks, is_thinking);
      }
      std::ranges::move(run.blocks, std::back_inserter(run.results));
      const std::string_view name = run.results.empty() ? "" : "content";
      result_.messages.push_back({std::move(run.members), name, std::move(run.results)});
    }
    result_.continues_without_thinking = is_in_turn && !has_thought;
    return std::move(result_);
  }

 private:
  /// Not every model takes the role `system` here, so only a caller who wrote it so gets it.
  json::object members_of(const Message& message) const {
    if (message.role == Role::assistant) return {{"role", "assistant"}};
    if (message.role == Role::tool) return {{"role", "user"}};
    const bool is_system = message.role == Role::system && unsupported_->is_native();
    return unsupported_->with_own_members(message, {{"role", is_system ? "system" : "user"}});
  }

  /// Anthropic refuses a turn that ends in thinking, as one does that the token limit cut.
  void end_turn() {
    if (runs_.empty() || !runs_.back().is("assistant")) return;
    std::vector<BorrowedJson>& blocks = runs_.back().blocks;
    while (!blocks.empty() && is_thinking(blocks.back())) blocks.pop_back();
    if (blocks.empty()) runs_.pop_back();
  }

  void add_system(std::vector<BorrowedJson> blocks) {
    for (BorrowedJson& block : blocks) {
      if (type_of(block) == "text") {
        block.members["text"] = std::get<std::string_view>(block.large);
        result_.system.push_back(std::move(block.members));
      } else {
        unsupported_->refuse("system." + std::string(type_of(block)));
      }
    }
  }

  std::vector<BorrowedJson> said_blocks(const Message& message) const {
    std::vector<BorrowedJson> blocks;
    add_text_block(blocks, message.content);
    for (const ContentPart& part : message.parts) add_part_block(blocks, part, *unsupported_);
    return blocks;
  }

  BorrowedJson result_block(const Message& message, std::vector<BorrowedJson> blocks) {
    BorrowedJson result{unsupported_->with_own_members(
        message, {{"type", "tool_result"}, {"tool_use_id", ids_.of_result(message.tool_call_id)}})};
    const json::value* flag = member(message.extra, "is_error");
    const bool is_error = message.is_error || (flag != nullptr && *flag == true);
    if (is_error && !result.members.contains("status")) result.members["is_error"] = true;
    for (BorrowedJson& block : blocks) {  // Anthropic takes the mark only on the result itself.
      if (const json::value* mark = member(block.members, "cache_control")) {
        result.members["cache_control"] = *mark;
        block.members.erase("cache_control");
      }
    }
    if (blocks.empty()) return result;
    result.name = "content";
    result.large = message.content;
    if (!message.parts.empty()) result.large = std::move(blocks);
    return result;
  }

  std::vector<BorrowedJson> turn_blocks(const Message& message) {
    std::vector<BorrowedJson> blocks;
    ids_.begin_turn();
    for (SentItem& item : turn_to_send(message).items) {
      if (item.text) {
        add_text_block(blocks, *item.text, std::move(item.members));
        if (!item.has_rest) continue;
        for (const ContentPart& part : message.parts) add_part_block(blocks, part, *unsupported_);
        add_text_block(blocks, message.refusal);
      } else if (item.call != nullptr) {
        blocks.push_back(call_block(*item.call, std::move(item.members)));
      } else {
        blocks.push_back({std::move(item.members)});
      }
    }

    return blocks;
  }

  BorrowedJson call_block(const ToolCall& call, json::object members) {
    members["type"] = "tool_use";
    members["id"] = ids_.of_call(call.id);
    members["name"] = call.name;
    return with_input(std::move(members), call.arguments);
  }

  const RequestStyle* style_;
  const Unsupported* unsupported_;
  CallIds ids_{std::string::npos, true};
  std::vector<Run> runs_;
  Conversation result_;
};

}  // namespace

BorrowedJson with_input(json::object call, std::string_view arguments) {
  if (trimmed(arguments).empty()) arguments = "{}";
  const ParsedJson parsed = parse_leniently(arguments, Limits().json_depth);
  if (parsed.value.is_object() && !parsed.was_repaired) {
    return {std::move(call), "input", BorrowedJson::Verbatim{arguments}};
  }
  call.erase("input");
  return {std::move(call), "invalid_json", arguments, "input"};
}

Conversation encode_conversation(std::span<const Message> messages, const RequestStyle& style,
                                 const Unsupported& unsupported) {
  ConversationEncoder conversation(style, unsupported);
  for (const Message& message : messages) conversation.add(message);
  return conversation.take();
}

}  // namespace cochat::wire::messages
