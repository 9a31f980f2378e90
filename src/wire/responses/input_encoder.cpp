#include <ranges>
#include <set>

#include "base/json_access.hpp"
#include "values/content_part.hpp"
#include "values/roles.hpp"
#include "wire/request/passthrough.hpp"
#include "wire/request/settings.hpp"
#include "wire/responses/dialect.hpp"
#include "wire/turn/turn.hpp"

namespace cochat::wire::responses {
namespace {

BorrowedJson text_part(std::string_view text, bool is_output) {
  if (!is_output) return {{{"type", "input_text"}}, "text", text};
  return {{{"type", "output_text"}, {"annotations", json::array()}}, "text", text};
}

/// An image or a file. What chat completions nests, such as `detail` and `file_id`, is flat here.
BorrowedJson media_part(const ContentPart& part) {
  const json::value* nested = member(part.attributes(), values::layout_of(part.kind()).type);
  BorrowedJson media{nested != nullptr ? other_members(nested->get_object(), {}) : json::object()};
  if (part.kind() == ContentPart::Kind::image) {
    media.members["type"] = "input_image";
    media.members.emplace("detail", "auto");
    media.name = "image_url";
  } else {
    media.members["type"] = "input_file";
    media.name = is_web_url(part.data()) ? "file_url" : "file_data";
  }
  if (media.name == "file_url")
    media.members.erase("filename");  // OpenAI refuses the two together.
  media.large = part.data();
  if (part.data().empty()) media.name = "";
  return media;
}

bool is_reasoning(const SentItem& item) {
  return text_of(member(item.members, "type")) == "reasoning";
}

/// The service stores nothing, so only an item that holds its reasoning can be read again.
bool is_replayable(const SentItem& item) {
  return !is_reasoning(item) || !text_of(member(item.members, "encrypted_content")).empty() ||
         !items_of(member(item.members, "content")).empty();
}

bool goes_back_whole(const SentTurn& turn) {
  const auto is_sent = [](const SentItem& item) { return is_replayable(item) && item.text != ""; };
  return turn.is_whole && !turn.items.empty() && !is_reasoning(turn.items.back()) &&
         std::ranges::all_of(turn.items, is_sent);
}

/// OpenAI takes the id of a reasoning item only with that of the item that followed it. Texts and
/// calls need none, but other items may: an approval names its request by it.
void drop_unpaired_ids(std::vector<SentItem>& items) {
  const bool has_all_reasoning = std::ranges::all_of(items, is_replayable);
  bool keeps_id = false;
  for (SentItem& item : std::views::reverse(items)) {
    if (!is_reasoning(item)) keeps_id = has_all_reasoning && !item.text && item.call == nullptr;
    if (!keeps_id) item.members.erase("id");
  }
}

class InputEncoder {
 public:
  explicit InputEncoder(std::span<const Message> messages) {
    std::size_t count = messages.size();
    for (const Message& message : messages) {
      count += message.tool_calls.size();
      for (const ToolCall& call : message.tool_calls) {
        if (call.extra.contains("custom")) custom_ids_.insert(call.id);
      }
    }
    items_.reserve(count);
  }

  void add(const Message& message) {
    if (message.role == Role::assistant) return add_turn(message);
    std::vector<BorrowedJson> parts;
    if (!message.content.empty() || message.parts.empty()) {
      parts.push_back(text_part(message.content, false));
    }
    add_parts(message, parts);
    json::object members = other_members(message.extra, {});
    if (message.role == Role::tool) {
      members["type"] = custom_ids_.contains(message.tool_call_id) ? "custom_tool_call_output"
                                                                   : "function_call_output";
      members["call_id"] = message.tool_call_id;
      BorrowedJson& result =
          items_.emplace_back(BorrowedJson{std::move(members), "output", message.content});
      if (!message.parts.empty()) result.large = std::move(parts);
    } else if (!parts.empty()) {
      const bool instructs = values::is_instruction(message);
      members["type"] = "message";
      members["role"] = instructs ? message.role.name() : "user";
      items_.push_back({std::move(members), "content", std::move(parts)});
    }
  }

  void add(const json::value& as_it_came) { items_.push_back(BorrowedJson::of(as_it_came)); }

  bool is_empty() const noexcept { return items_.empty(); }
  std::vector<BorrowedJson> take() { return std::move(items_); }

 private:
  static void add_parts(const Message& message, std::vector<BorrowedJson>& parts) {
    using enum ContentPart::Kind;
    for (const ContentPart& part : message.parts) {
      if (part.kind() == text) {
        parts.push_back(text_part(part.data(), message.role == Role::assistant));
      } else if (part.kind() == image || part.kind() == file) {
        parts.push_back(media_part(part));
      } else {
        parts.push_back({other_members(part.attributes(), {"cache_control"})});
      }
      if (const json::value* mark = member(part.attributes(), "prompt_cache_breakpoint"))
        parts.back().members["prompt_cache_breakpoint"] = *mark;
      if (message.source.api() != dialect.api) continue;
      for (const auto& [name, value] : other_members(part.attributes(), {"image_url", "file"})) {
        parts.back().members.emplace(name, value);
      }
    }
  }

  void add_turn(const Message& message) {
    SentTurn turn = turn_to_send(message);
    if (!goes_back_whole(turn)) drop_unpaired_ids(turn.items);
    for (SentItem& item : turn.items) {
      if (item.text) {
        add_output_message(message, std::move(item));
      } else if (item.call != nullptr) {
        add_call(*item.call, std::move(item.members));
      } else if (is_replayable(item)) {
        items_.push_back({std::move(item.members)});
      }
    }
  }

  void add_output_message(const Message& message, SentItem item) {
    json::object& members = item.members;
    std::vector<BorrowedJson> parts;
    if (const std::string_view text = item.text.value_or(""); !text.empty()) {
      json::object& part = parts.emplace_back(text_part(text, true)).members;
      if (const json::value* annotations = member(members, "annotations"))
        part["annotations"] = *annotations;
    }
    if (item.has_rest) add_parts(message, parts);
    if (item.has_rest && !message.refusal.empty())
      parts.push_back({{{"type", "refusal"}}, "refusal", message.refusal});
    if (parts.empty()) return;
    members.erase("annotations");
    members["type"] = "message";
    members["role"] = "assistant";
    if (members.contains("id")) members["status"] = "completed";
    items_.push_back({std::move(members), "content", std::move(parts)});
  }

  void add_call(const ToolCall& call, json::object members) {
    const json::value* custom = member(call.extra, "custom");
    members["type"] = custom != nullptr ? "custom_tool_call" : "function_call";
    members["call_id"] = call.id;
    members["name"] = custom != nullptr ? text_of(member(custom, "name")) : call.name;
    if (const json::value* space = member(call.extra, "namespace")) members["namespace"] = *space;
    if (custom != nullptr)
      return items_.push_back({std::move(members), "input", text_of(member(custom, "input"))});
    items_.push_back({std::move(members), "arguments",
                      call.arguments.empty() ? "{}" : std::string_view(call.arguments)});
  }

  std::vector<BorrowedJson> items_;
  std::set<std::string_view> custom_ids_;
};

}  // namespace

BorrowedJson with_input(json::object members, std::span<const Message> messages) {
  InputEncoder input(messages);
  for (std::size_t i = 0; i < messages.size();) {
    const detail::Source* source = unchanged_source(messages, i, dialect.api);
    if (source != nullptr && source->json.front().is_object()) {
      for (const json::value& item : source->json) input.add(item);
      i += source->as_read.messages.size();
      continue;
    }
    // The two that come as a string go so only in their places.
    if (source != nullptr && source->member == "instructions" && i == 0 &&
        member(members, "instructions") == nullptr) {
      members["instructions"] = source->json.front();
    } else if (source != nullptr && source->member == "input" && i + 1 == messages.size() &&
               input.is_empty()) {
      return {std::move(members), "input", text_of(&source->json.front())};
    } else {
      input.add(messages[i]);
    }
    ++i;
  }
  return {std::move(members), "input", input.take()};
}

}  // namespace cochat::wire::responses
