#include "base/json_access.hpp"
#include "base/json_equality.hpp"
#include "values/roles.hpp"
#include "wire/messages/dialect.hpp"
#include "wire/messages/request.hpp"
#include "wire/request/passthrough.hpp"
#include "wire/request/translation.hpp"
#include "wire/turn/turn.hpp"

namespace cochat::wire::messages {
namespace {

std::string_view type_of(const BorrowedJson& block) {
  return text_of(member(block.members, "type"));
}
bool is_thinking(const BorrowedJson& block) { return type_of(block).ends_with("thinking"); }

/// Neighbouring messages of one role, or one that goes as it came.
struct Run {
  json::object members;  ///< All but the content.
  std::vector<BorrowedJson> blocks = {};
  std::vector<BorrowedJson> results = {};  ///< They must come first.
  const json::value* as_it_came = nullptr;
};

class ConversationEncoder {
 public:
  ConversationEncoder(std::size_t messages, const RequestStyle& style, Dropped& dropped)
      : style_(&style), dropped_(&dropped) {
    runs_.reserve(messages);
  }

  void add(const Message& message) {
    const bool is_assistant = message.role == Role::assistant;
    std::vector<BorrowedJson> blocks = is_assistant ? turn_blocks(message) : said_blocks(message);
    if (message.role == Role::tool) {
      BorrowedJson result = result_block(message, std::exchange(blocks, {}));
      blocks.push_back(std::move(result));
    }
    json::object members = members_of(message);
    const bool has_only_role = members.size() == 1;
    if (blocks.empty() && has_only_role) return;
    const json::value* mark = member(message.extra, "cache_control");
    if (mark != nullptr && !blocks.empty() && !is_thinking(blocks.back()))
      blocks.back().members["cache_control"] = *mark;
    if (!is_assistant) end_turn();
    // Later instructions stay in place, since moving them would spoil the cache.
    if (runs_.empty() && has_only_role && values::is_instruction(message)) {
      for (BorrowedJson& block : blocks) add_to_system(std::move(block));
      return;
    }
    if (runs_.empty() || !are_equal(runs_.back().members, members))
      runs_.push_back({std::move(members)});
    Run& run = runs_.back();
    std::ranges::move(blocks,
                      std::back_inserter(message.role == Role::tool ? run.results : run.blocks));
  }

  /// Returns whether the messages of `source` can stand here as they came.
  bool add_as_it_came(const detail::Source& source) {
    if (source.member == "system") {
      if (!runs_.empty() || !system_.is_null()) return false;
      system_ = source.json.front();
      return true;
    }
    end_turn();
    for (const json::value& item : source.json)
      runs_.push_back({.members = {}, .as_it_came = &item});
    return true;
  }

  BorrowedJson take(json::object members) {
    end_turn();
    trim_prefill();
    if (!system_.is_null() && member(members, "system") == nullptr) {
      members["system"] = std::move(system_);
    }
    std::vector<BorrowedJson> messages;
    messages.reserve(runs_.size());
    for (Run& run : runs_) {
      std::ranges::move(run.blocks, std::back_inserter(run.results));
      const std::string_view name = run.results.empty() ? "" : "content";
      messages.push_back(
          {std::move(run.members), name, std::move(run.results), "", run.as_it_came});
    }
    return {std::move(members), "messages", std::move(messages)};
  }

 private:
  /// Not every model takes the role `system` here, so only a caller who wrote it so gets it.
  static json::object members_of(const Message& message) {
    if (message.role == Role::assistant) return {{"role", "assistant"}};
    if (message.role == Role::tool) return {{"role", "user"}};
    json::object members = other_members(message.extra, {"cache_control"});
    const bool is_system = message.role == Role::system && message.source.api() == dialect.api;
    members["role"] = is_system ? "system" : "user";
    return members;
  }

  /// Anthropic refuses a turn that ends in thinking, as one does that the token limit cut.
  void end_turn() {
    if (runs_.empty() || text_of(member(runs_.back().members, "role")) != "assistant") return;
    std::vector<BorrowedJson>& blocks = runs_.back().blocks;
    while (!blocks.empty() && is_thinking(blocks.back())) blocks.pop_back();
    if (blocks.empty()) runs_.pop_back();
  }

  /// Anthropic refuses white space at the end of what the model is to continue.
  void trim_prefill() {
    if (runs_.empty() || text_of(member(runs_.back().members, "role")) != "assistant" ||
        runs_.back().blocks.empty())
      return;
    BorrowedJson& last = runs_.back().blocks.back();
    auto* text = last.name == "text" ? std::get_if<std::string_view>(&last.large) : nullptr;
    for (std::size_t size = 0;
         text != nullptr && std::exchange(size, text->size()) != text->size();) {
      for (const std::string_view space : {" ", "\t", "\r", "\n", "\u00A0", "\u3000"}) {
        if (text->ends_with(space) && text->size() > space.size())
          text->remove_suffix(space.size());
      }
    }
  }

  void add_to_system(BorrowedJson block) {
    if (type_of(block) != "text")
      return refuse_by_name(dropped_->emplace_back("system." + std::string(type_of(block))),
                            dialect, *style_);
    if (!text_of(&system_).empty()) {
      system_ = json::array(1, json::object{{"type", "text"}, {"text", system_}});
    }
    block.members["text"] = std::get<std::string_view>(block.large);
    array_in(system_).push_back(std::move(block.members));
  }

  static std::vector<BorrowedJson> said_blocks(const Message& message) {
    std::vector<BorrowedJson> blocks;
    add_text_block(blocks, message.content);
    for (const ContentPart& part : message.parts) add_part_block(blocks, part);
    return blocks;
  }

  static BorrowedJson result_block(const Message& message, std::vector<BorrowedJson> blocks) {
    BorrowedJson result{other_members(message.extra, {})};
    result.members["type"] = "tool_result";
    result.members["tool_use_id"] = message.tool_call_id;
    if (message.is_error && !result.members.contains("status")) result.members["is_error"] = true;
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

  static std::vector<BorrowedJson> turn_blocks(const Message& message) {
    std::vector<BorrowedJson> blocks;
    for (SentItem& item : turn_to_send(message).items) {
      if (item.text) {
        add_text_block(blocks, *item.text, std::move(item.members));
        if (!item.has_rest) continue;
        for (const ContentPart& part : message.parts) add_part_block(blocks, part);
        add_text_block(blocks, message.refusal);
      } else if (item.call != nullptr) {
        blocks.push_back(call_block(*item.call, std::move(item.members)));
      } else {
        blocks.push_back({std::move(item.members)});
      }
    }

    return blocks;
  }

  static BorrowedJson call_block(const ToolCall& call, json::object members) {
    members["type"] = "tool_use";
    members["id"] = call.id;
    members["name"] = call.name;
    return with_input(std::move(members), call.arguments);
  }

  const RequestStyle* style_;
  Dropped* dropped_;
  json::value system_;
  std::vector<Run> runs_;
};

}  // namespace

BorrowedJson with_input(json::object call, std::string_view arguments) {
  if (const std::optional<std::string_view> input = arguments_as_object(arguments)) {
    return {std::move(call), "input", BorrowedJson::Verbatim{*input}};
  }
  call.erase("input");
  return {std::move(call), invalid_arguments, arguments, "input"};
}

BorrowedJson with_conversation(json::object members, std::span<const Message> messages,
                               const RequestStyle& style, Dropped& dropped) {
  ConversationEncoder conversation(messages.size(), style, dropped);
  for (std::size_t i = 0; i < messages.size();) {
    const detail::Source* source = unchanged_source(messages, i, dialect.api);
    if (source != nullptr && conversation.add_as_it_came(*source)) {
      i += source->as_read.messages.size();
    } else {
      conversation.add(messages[i++]);
    }
  }
  return conversation.take(std::move(members));
}

}  // namespace cochat::wire::messages
