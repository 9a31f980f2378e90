#include "protocol/event_pattern.hpp"

#include <algorithm>
#include <cochat/detail/prefetch.hpp>
#include <utility>

#include "protocol/json_string.hpp"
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
      if (out != nullptr) *out += rest.substr(0, size);
    }
    at += size;
  }
  return no_fit;
}

}  // namespace

void EventPattern::learn(std::string_view text, const boost::json::value& json,
                         const ChatChunk& chunk) {
  layout_ = text.size() <= max_pattern_size ? find_layout(text, json, chunk) : std::nullopt;
  if (!layout_) return;
  event_ = text;
  chunk_ = chunk;
}

bool EventPattern::match(std::string_view event, ChatChunk& out) {
  if (!layout_) return false;
  const std::optional<std::string_view> text = text_in(event, 0, unescaped_);
  if (text) fill(*text, out);
  return text.has_value();
}

bool EventPattern::shares_head_with(std::string_view event) const noexcept {
  return layout_ && layout_->head_size > 0 &&
         event.starts_with(std::string_view(event_.data(), layout_->head_size));
}

bool EventPattern::has_tail_to_share() const noexcept {
  return layout_ && layout_->head_size > 0 && kind() != EventLayout::Kind::arguments;
}

bool EventPattern::match_with_tail_of(const EventPattern& other, std::string_view event,
                                      ChatChunk& out) {
  const std::size_t our_head = layout_->head_size;
  const std::size_t their_head = other.layout_->head_size;
  const auto text = other.text_in(event.substr(our_head), their_head, unescaped_);
  if (!text) return false;
  event_.replace(our_head, std::string::npos, other.event_, their_head);
  layout_ = other.layout_;
  layout_->head_size = our_head;
  for (EventLayout::Hole& hole : layout_->all_holes) {
    hole.begin += our_head - their_head;
    hole.end += our_head - their_head;
  }
  chunk_.edit_choices().front() = other.chunk_.choices().front();
  fill(*text, out);
  return true;
}

/// The text in `rest`, if that fits the pattern after its first `matched` bytes.
std::optional<std::string_view> EventPattern::text_in(std::string_view rest, std::size_t matched,
                                                      std::string& scratch) const {
  if (rest.size() > max_pattern_size) return std::nullopt;
  std::string_view text;
  for (const EventLayout::Hole& hole : layout_->holes()) {
    const std::string_view fixed(event_.data() + matched, hole.begin - matched);
    if (!rest.starts_with(fixed)) return std::nullopt;
    rest.remove_prefix(fixed.size());
    matched = hole.end;

    std::size_t size = plain_size(rest);
    if (size < rest.size() && rest[size] == '"') {
      if (hole.is_text) text = rest.substr(0, size);
    } else if (hole.is_text) {
      scratch.clear();
      size = read_string(rest, &scratch);
      text = scratch;
    } else {
      size = read_string(rest, nullptr);
    }
    // With an empty text the decoder would look further, as at a mirror.
    if (size == no_fit || (hole.is_text && size == 0)) return std::nullopt;
    rest.remove_prefix(size);
  }
  if (rest != std::string_view(event_).substr(matched)) return std::nullopt;
  return text;
}

void EventPattern::prefetch() const noexcept {
  detail::prefetch(event_.data(), std::min<std::size_t>(event_.size(), 512));
}

void EventPattern::fill(std::string_view text, ChatChunk& out) const {
  out = chunk_;
  ChoiceDelta& choice = out.edit_choices().front();
  if (kind() == EventLayout::Kind::content) {
    choice.set_content(text);
  } else if (kind() == EventLayout::Kind::reasoning) {
    choice.set_reasoning(text);
  } else if (kind() == EventLayout::Kind::arguments) {
    std::vector<ToolCallDelta> calls(1, choice.tool_calls().front());
    calls.front().arguments = text;
    choice.set_tool_calls(std::move(calls));
  }
}

}  // namespace cochat::protocol
