#include "protocol/event_pattern.hpp"

#include <algorithm>
#include <cochat/detail/prefetch.hpp>
#include <span>
#include <utility>

#include "protocol/json_access.hpp"
#include "protocol/json_string.hpp"
#include "protocol/reasoning.hpp"
#include "protocol/utf8.hpp"

namespace cochat::protocol {
namespace {

constexpr std::size_t no_fit = std::string_view::npos;
/// Larger events are rare, and not worth their memory in each stream.
constexpr std::size_t max_pattern_size = 4096;

/// Reads the escape that starts `text`, and returns its size.
std::size_t read_escape(std::string_view text, std::string* out) {
  const std::size_t known = text.size() > 1 ? escape_letters.find(text[1]) : no_fit;
  if (known != no_fit) {
    if (out != nullptr) *out += escaped_bytes[known];
    return 2;
  }
  std::optional<char32_t> code = unicode_escape(text);
  if (!code || is_low_surrogate(*code)) return no_fit;
  const bool is_pair = is_high_surrogate(*code);
  if (is_pair) {
    const char32_t low = unicode_escape(text.substr(unicode_escape_size)).value_or(0);
    if (!is_low_surrogate(low)) return no_fit;
    code = join_surrogates(*code, low);
  }
  if (out != nullptr) append_code_point(*out, *code);
  return is_pair ? 2 * unicode_escape_size : unicode_escape_size;
}

std::size_t plain_size(std::string_view text) {
  return std::ranges::find_if_not(text, is_plain_in_string) - text.begin();
}

/// Checks the inside of a JSON string that starts `text`, unescapes it into `out` if that is
/// given, and returns the position of the closing quote.
std::size_t read_string(std::string_view text, std::string* out) {
  for (std::size_t at = 0; at < text.size();) {
    const std::string_view rest = text.substr(at);
    if (rest.front() == '"') return at;
    std::size_t size = plain_size(rest);
    if (rest.front() == '\\') {
      size = read_escape(rest, out);
      if (size == no_fit) return no_fit;
    } else {
      if (size == 0) {
        const Utf8Sequence sequence = first_sequence(rest);
        if (!sequence.is_valid || sequence.size == 1) return no_fit;
        size = sequence.size;
      }
      if (out != nullptr) out->append(rest.data(), size);
    }
    at += size;
  }
  return no_fit;
}

/// The closing quote of the string that opens at `open`, in JSON that is known to be valid.
std::size_t closing_quote(std::string_view json, std::size_t open) {
  std::size_t at = open + 1;
  while (json[at] != '"') at += json[at] == '\\' ? 2 : 1;
  return at;
}

}  // namespace

/// The keys whose values may vary. The first is the text's.
struct EventPattern::Wanted {
  Kind kind = Kind::content;
  std::array<std::string_view, 4> keys;
  std::array<bool, 4> was_seen{};
  std::size_t count = 0;

  void add_if_string(const json::value* holder, std::string_view key) {
    const json::value* value = member(holder, key);
    if (value != nullptr && value->is_string()) keys.at(count++) = key;
  }
};

std::optional<EventPattern::Wanted> EventPattern::wanted_holes(const json::value& json,
                                                               const ChatChunk& chunk) {
  const json::value* choices = member(&json, "choices");
  if (chunk.choices().size() != 1 || choices->get_array().size() != 1 || chunk.usage()) return {};
  const ChoiceDelta& choice = chunk.choices().front();
  const json::value* delta = member(&choices->get_array()[0], "delta");
  if (choice.finish_reason() != FinishReason::none || !choice.logprobs().empty()) return {};

  Wanted wanted;
  if (!choice.tool_calls().empty()) {
    const json::value* calls = member(delta, "tool_calls");
    if (calls == nullptr || calls->get_array().size() != 1) return {};
    const json::value* function = member(&calls->get_array()[0], "function");
    // A name, or a first id, changes what the assembler does with the next piece.
    if (!text_of(member(function, "name")).empty() || !choice.tool_calls()[0].id.empty()) return {};
    wanted.kind = Kind::arguments;
    wanted.add_if_string(function, "arguments");
  } else if (!choice.content().empty()) {
    wanted.add_if_string(delta, "content");
  } else if (!choice.reasoning().empty()) {
    wanted.kind = Kind::reasoning;
    // Those after the one that gave the text are mirrors, which the decoder ignores.
    const auto* name = std::ranges::find(reasoning_members, choice.reasoning_member());
    for (; name != reasoning_members.end(); ++name) wanted.add_if_string(delta, *name);
  }
  if (wanted.count == 0) return {};
  wanted.add_if_string(&json, "obfuscation");
  return wanted;
}

/// The parsed event has each key in the right place. If the text has it only once, and spells no
/// key with escapes, then that is where the text has it.
bool EventPattern::find_holes(std::string_view text, Wanted& wanted) {
  const auto skip_space = [&](std::size_t at) {
    while (text[at] <= ' ') ++at;
    return at;
  };
  const auto keys = std::span(wanted.keys).first(wanted.count);
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '"') continue;
    const std::size_t open = std::exchange(at, closing_quote(text, at));
    const std::size_t colon = skip_space(at + 1);
    if (text[colon] != ':') continue;
    const std::string_view name = text.substr(open + 1, at - open - 1);
    if (name.find('\\') != no_fit) return false;
    const std::size_t which = std::ranges::find(keys, name) - keys.begin();
    if (which == keys.size()) continue;
    const std::size_t value = skip_space(colon + 1);
    if (std::exchange(wanted.was_seen[which], true) || text[value] != '"') return false;
    holes_[hole_count_++] = {value + 1, closing_quote(text, value),
                             which == 0 ? wanted.kind : Kind::ignored};
  }
  return hole_count_ == wanted.count;
}

void EventPattern::learn(std::string_view text, const json::value& json, const ChatChunk& chunk) {
  forget();
  if (text.size() > max_pattern_size) return;
  std::optional<Wanted> wanted = wanted_holes(json, chunk);
  if (!wanted || !find_holes(text, *wanted)) return forget();
  kind_ = wanted->kind;
  event_ = text;
  chunk_ = chunk;
}

bool EventPattern::match(std::string_view event, ChatChunk& out) {
  if (hole_count_ == 0 || event.size() > max_pattern_size) return false;
  std::string_view text;
  std::size_t matched = 0;
  for (const Hole& hole : std::span(holes_).first(hole_count_)) {
    const std::string_view fixed(event_.data() + matched, hole.begin - matched);
    if (!event.starts_with(fixed)) return false;
    event.remove_prefix(fixed.size());
    matched = hole.end;

    std::size_t size = plain_size(event);
    const bool is_plain = size < event.size() && event[size] == '"';
    if (hole.kind == Kind::ignored) {
      if (!is_plain) size = read_string(event, nullptr);
    } else if (is_plain) {
      text = event.substr(0, size);
    } else {
      unescaped_.clear();
      size = read_string(event, &unescaped_);
      text = unescaped_;
    }
    if (size == no_fit) return false;
    event.remove_prefix(size);
  }
  // With an empty text the decoder would look further, as at a mirror.
  if (text.empty() || event != std::string_view(event_).substr(matched)) return false;
  fill(text, out);
  return true;
}

void EventPattern::prefetch() const noexcept {
  detail::prefetch(event_.data(), std::min<std::size_t>(event_.size(), 512));
}

void EventPattern::fill(std::string_view text, ChatChunk& out) const {
  out = chunk_;
  ChoiceDelta& choice = out.edit_choices().front();
  if (kind_ == Kind::content) {
    choice.set_content(text);
  } else if (kind_ == Kind::reasoning) {
    choice.set_reasoning(text);
  } else {
    std::vector<ToolCallDelta> calls(1, choice.tool_calls().front());
    calls.front().arguments = text;
    choice.set_tool_calls(std::move(calls));
  }
}

}  // namespace cochat::protocol
