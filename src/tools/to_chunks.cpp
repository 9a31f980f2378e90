#include <algorithm>
#include <cochat/tool_loop.hpp>
#include <cstdint>
#include <exception>
#include <optional>
#include <utility>

#include "base/json_access.hpp"
#include "values/finish_reasons.hpp"

namespace cochat {
namespace {

constexpr std::string_view round_separator = "\n\n";

constexpr auto starts_character = [](char byte) { return (byte & 0xC0) != 0x80; };

bool has_words(const ChatChunk& chunk) {
  return !chunk.text().empty() || !chunk.reasoning().empty() || !chunk.refusal().empty();
}

const json::value* citations_in(const ChoiceDelta& delta) {
  const json::value* citations = member(delta.message_extra(), "annotations");
  return items_of(citations).empty() ? nullptr : citations;
}

/// OpenAI's offsets count the characters of the answer. Anthropic's, which have other names, count
/// in the cited document.
void shift_citation(json::value& citation, std::int64_t characters) {
  json::object* members = citation.if_object();
  if (members == nullptr) return;
  const bool cites_file = text_of(member(*members, "type")) == "file_citation";
  for (json::key_value_pair& each : *members) {
    const std::string_view name = each.key();
    if (name == "url_citation") shift_citation(each.value(), characters);
    if (!is_one_of(name, {"start_index", "end_index"}) && !(cites_file && name == "index"))
      continue;
    const std::int64_t offset = integer_of(&each.value()).value_or(-1);
    if (offset >= 0 && offset <= INT32_MAX) each.value() = offset + characters;
  }
}

/// Makes the answers of several rounds look like one.
class RoundJoiner {
 public:
  /// Takes note of `chunk`, and returns whether the consumer sees anything of it.
  bool add(int round, const ChatChunk& chunk) {
    if (std::exchange(round_, round) != round) {
      round_begin_ = text_.size();
      round_bytes_ = 0;
      round_start_ = characters_ == 0 ? 0 : characters_ + std::ssize(round_separator);
    }
    if (!is_named_) take_names(chunk);
    if (!chunk.extra().empty()) take_sources(chunk.extra());
    blank_.set_received_at(chunk.received_at());
    return has_words(chunk) ||
           (!chunk.choices().empty() && citations_in(chunk.choices().front()) != nullptr);
  }

  /// What the consumer sees of the chunk that was added last.
  ChatChunk join(const ChatChunk& chunk) {
    ChatChunk joined = blank_;
    const ChoiceDelta& original = chunk.choices().front();
    const bool is_spoken = has_words(chunk);
    ChoiceDelta& delta = joined.add_choice(is_spoken ? original : ChoiceDelta()).edit_choices()[0];
    if (!delta.tool_calls().empty()) delta.set_tool_calls({});
    delta.set_turn({});
    if (delta.finish_reason() != FinishReason::none) delta.set_finish_reason(FinishReason::none);
    const Role::Value role = std::exchange(has_begun_, true) ? Role::none : Role::assistant;
    if (delta.role() != role) delta.set_role(role);
    if (const json::value* citations = citations_in(original)) {
      json::object members = delta.message_extra();
      for (json::value& each : (members["annotations"] = *citations).get_array()) {
        shift_citation(each, round_start_);
      }
      delta.set_message_extra(std::move(members));
    }
    if (!chunk.text().empty()) {
      if (characters_ < round_start_) {
        delta.set_content(std::string(round_separator).append(chunk.text()));
      }
      characters_ += std::ranges::count_if(delta.content(), starts_character);
      text_ += delta.content();
      round_bytes_ += chunk.text().size();
    }
    return joined;
  }

  /// The chunk that takes back the text of `round` from that byte on, if it has any.
  std::optional<ChatChunk> withdraw(int round, std::size_t from) {
    if (round != round_ || from >= round_bytes_) return std::nullopt;
    TurnItem item;
    item.kind = TurnItem::Kind::text;
    item.is_withdrawn = true;
    item.begin = from == 0 ? round_begin_ : text_.size() - (round_bytes_ - from);
    item.end = text_.size();
    characters_ -=
        std::ranges::count_if(std::string_view(text_).substr(item.begin), starts_character);
    text_.resize(item.begin);
    round_bytes_ = from;
    Turn turn;
    turn.items.push_back(std::move(item));
    return ChatChunk(blank_).add_choice(ChoiceDelta().set_turn(std::move(turn)));
  }

  ChatChunk finish_chunk(const FinishReason& reason) const {
    return ChatChunk(blank_).add_choice(ChoiceDelta().set_finish_reason(reason));
  }

  ChatChunk usage_chunk(const Usage& usage) const { return ChatChunk(blank_).set_usage(usage); }

 private:
  void take_names(const ChatChunk& chunk) {
    if (blank_.id().empty() && !chunk.id().empty()) blank_.set_id(chunk.id());
    if (blank_.model().empty() && !chunk.model().empty()) blank_.set_model(chunk.model());
    if (blank_.created() == 0 && chunk.created() != 0) blank_.set_created(chunk.created());
    is_named_ = !blank_.id().empty() && !blank_.model().empty() && blank_.created() != 0;
  }

  /// Perplexity lists its sources beside the choices, whole each time.
  void take_sources(const json::object& extra) {
    for (const std::string_view name : {"citations", "search_results"}) {
      const json::value* sources = member(extra, name);
      const json::value* known = member(blank_.extra(), name);
      if (items_of(sources).empty() || (known != nullptr && *known == *sources)) continue;
      json::object members = blank_.extra();
      members[name] = *sources;
      blank_.set_extra(std::move(members));
    }
  }

  ChatChunk blank_;
  int round_ = 0;
  std::int64_t characters_ = 0;   // Of the joined text so far.
  std::int64_t round_start_ = 0;  // Where this round's text begins in it.
  std::string text_;
  std::size_t round_begin_ = 0;  // The size of that before this round and its separator.
  std::size_t round_bytes_ = 0;  // Of this round's own text.
  bool is_named_ = false;
  bool has_begun_ = false;
};

FinishReason finish_of(const LoopEnd& end) {
  FinishReason last = end.last.finish_reason();
  switch (end.reason) {
    case LoopEnd::answered:
      return last && last != FinishReason::tool_calls ? last : FinishReason(FinishReason::stop);
    case LoopEnd::empty:
      return FinishReason(values::empty_reason);
    case LoopEnd::pending:
      return FinishReason(values::pending_reason);
    case LoopEnd::refused:
      return FinishReason::content_filter;
    default:
      return last;
  }
}

/// From which byte on `event` takes its round's text back.
std::size_t withdrawn_from(const ToolEvent& event) {
  if (event.chunk() == nullptr) return event.retry() != nullptr ? 0 : SIZE_MAX;
  const auto items = event.chunk()->items();
  const auto item = std::ranges::find_if(items, [](const TurnItem& each) {
    return each.is_withdrawn && each.kind == TurnItem::Kind::text && each.begin < each.end;
  });
  return item != items.end() ? item->begin : SIZE_MAX;
}

}  // namespace

async_generator<ChatChunk> to_chunks(async_generator<ToolEvent> events) {
  RoundJoiner joiner;
  FinishReason finish = FinishReason::stop;
  Usage usage;
  std::exception_ptr failure;
  try {
    COCHAT_FOR_CO_AWAIT(const ToolEvent& event, events) {
      const ChatChunk* chunk = event.chunk();
      if (chunk != nullptr && joiner.add(event.round(), *chunk)) co_yield joiner.join(*chunk);
      if (auto back = joiner.withdraw(event.round(), withdrawn_from(event)))
        co_yield std::move(*back);
      if (event.spent() != nullptr) usage = event.spent()->usage;
      if (event.end() != nullptr) finish = finish_of(*event.end());
    }
  } catch (...) {
    failure = std::current_exception();
  }
  if (!failure) co_yield joiner.finish_chunk(finish);
  if (usage != Usage()) co_yield joiner.usage_chunk(usage);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace cochat
