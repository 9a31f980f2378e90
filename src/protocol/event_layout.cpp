#include "protocol/event_layout.hpp"

#include <algorithm>
#include <utility>

#include "protocol/json_access.hpp"
#include "protocol/reasoning.hpp"

namespace cochat::protocol {
namespace {

/// The keys whose values may vary. If there is a text, the first is its key.
struct VaryingKeys {
  EventLayout::Kind kind = EventLayout::Kind::none;
  std::array<std::string_view, 4> keys;
  std::size_t count = 0;

  void add_if_string(const json::value* holder, std::string_view key) {
    const json::value* value = member(holder, key);
    if (value != nullptr && value->is_string()) keys.at(count++) = key;
  }
};

/// The `function` of a lone piece of a tool call that brings only arguments. A name, or a first
/// id, would change what the assembler does with the next piece.
const json::value* continued_function(const json::value* delta, const ChoiceDelta& choice) {
  const json::value* calls = member(delta, "tool_calls");
  if (calls->get_array().size() != 1 || !choice.tool_calls()[0].id.empty()) return nullptr;
  const json::value* function = member(&calls->get_array()[0], "function");
  return text_of(member(function, "name")).empty() ? function : nullptr;
}

std::optional<VaryingKeys> varying_keys(const json::value& json, const ChatChunk& chunk) {
  const json::value* choices = member(&json, "choices");
  if (chunk.choices().size() != 1 || choices->get_array().size() != 1 || chunk.usage()) return {};
  const ChoiceDelta& choice = chunk.choices().front();
  const json::value* wire = &choices->get_array()[0];
  const json::value* delta = member(wire, "delta");
  if (delta == nullptr || !delta->is_object() || !choice.logprobs().empty() ||
      choice.finish_reason().name() != text_of(member(wire, "finish_reason"))) {
    return {};
  }

  VaryingKeys varying;
  if (!choice.tool_calls().empty()) {
    varying.kind = EventLayout::Kind::arguments;
    varying.add_if_string(continued_function(delta, choice), "arguments");
  } else if (!choice.content().empty()) {
    varying.kind = EventLayout::Kind::content;
    varying.add_if_string(delta, "content");
  } else if (!choice.reasoning().empty()) {
    varying.kind = EventLayout::Kind::reasoning;
    // Those after the one that gave the text are mirrors, which the decoder ignores.
    const auto* name = std::ranges::find(reasoning_members, choice.reasoning_member());
    for (; name != reasoning_members.end(); ++name) varying.add_if_string(delta, *name);
  }
  const bool has_text = varying.kind != EventLayout::Kind::none;
  if (has_text && (varying.count == 0 || choice.finish_reason() != FinishReason::none)) return {};
  varying.add_if_string(&json, "obfuscation");
  return varying;
}

/// Walks over the keys of an object that is known to be valid JSON, at every depth.
class KeyScanner {
 public:
  explicit KeyScanner(std::string_view json) : json_(json) {}

  bool next() {
    while (at_ < json_.size()) {
      const char c = json_[at_];
      depth_ += int{c == '{'} - int{c == '}'};
      if (c != '"') {
        ++at_;
        continue;
      }
      start_ = at_;
      const std::size_t end = closing_quote(start_);
      at_ = skip_space(end + 1);
      name_ = {json_.data() + start_ + 1, end - start_ - 1};
      if (json_[at_] == ':') return true;
    }
    return false;
  }

  /// As it is spelt.
  std::string_view name() const { return name_; }
  std::size_t start() const { return start_; }
  bool is_outermost() const { return depth_ == 1; }
  /// The inside of its value, if that is a string.
  std::optional<EventLayout::Hole> string_value() const {
    const std::size_t open = skip_space(at_ + 1);
    if (json_[open] != '"') return std::nullopt;
    return EventLayout::Hole{open + 1, closing_quote(open)};
  }

 private:
  std::size_t skip_space(std::size_t at) const {
    while (json_[at] <= ' ') ++at;
    return at;
  }
  std::size_t closing_quote(std::size_t open) const {
    std::size_t at = open + 1;
    while (json_[at] != '"') at += json_[at] == '\\' ? 2 : 1;
    return at;
  }

  std::string_view json_;
  std::string_view name_;
  std::size_t at_ = 0;
  std::size_t start_ = 0;
  int depth_ = 0;
};

}  // namespace

// The parsed event has each varying key in the right place. If the text has it only once, and
// spells no key with escapes, then that is where the text has it.
std::optional<EventLayout> find_layout(std::string_view text, const json::value& json,
                                       const ChatChunk& chunk) {
  const std::optional<VaryingKeys> varying = varying_keys(json, chunk);
  if (!varying) return std::nullopt;
  const auto keys = std::span(varying->keys).first(varying->count);
  std::array<bool, 4> was_seen{};
  bool has_head = true;
  EventLayout layout;
  layout.kind = varying->kind;
  for (KeyScanner key(text); key.next();) {
    if (key.name().find('\\') != std::string_view::npos) return std::nullopt;
    if (key.is_outermost()) {
      if (key.name() == "choices" && layout.head_size == 0) layout.head_size = key.start();
      const bool belongs_in_tail = is_one_of(key.name(), {"choices", "usage", "obfuscation"});
      has_head &= belongs_in_tail == (layout.head_size != 0);
    }
    const std::size_t which = std::ranges::find(keys, key.name()) - keys.begin();
    if (which == keys.size()) continue;
    std::optional<EventLayout::Hole> hole = key.string_value();
    if (!hole || std::exchange(was_seen[which], true)) return std::nullopt;
    hole->is_text = which == 0 && layout.kind != EventLayout::Kind::none;
    layout.all_holes[layout.hole_count++] = *hole;
  }
  if (!has_head) layout.head_size = 0;
  return layout;
}

}  // namespace cochat::protocol
