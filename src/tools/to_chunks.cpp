#include <algorithm>
#include <cochat/tool_loop.hpp>
#include <cstdint>
#include <exception>
#include <optional>
#include <utility>

#include "base/json_access.hpp"
#include "values/finish_reasons.hpp"
#include "values/usage_report.hpp"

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
      end_round();
      finish_ = FinishReason::none;
      round_start_ = characters_ == 0 ? 0 : characters_ + std::ssize(round_separator);
    }
    if (!is_named_) take_names(chunk);
    if (!chunk.extra().empty()) take_sources(chunk.extra());
    blank_.set_received_at(chunk.received_at());
    if (chunk.finish_reason() != FinishReason::none) {
      values::take_reason(finish_, chunk.finish_reason());
    }
    if (chunk.usage()) values::take_report(round_usage_, chunk.usage());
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
    }
    return joined;
  }

  ChatChunk finish_chunk() const {
    const bool is_ordinary = finish_ == FinishReason::none || finish_ == FinishReason::tool_calls;
    ChoiceDelta delta;
    delta.set_finish_reason(is_ordinary ? FinishReason(FinishReason::stop) : finish_);
    return ChatChunk(blank_).add_choice(std::move(delta));
  }

  std::optional<ChatChunk> usage_chunk() {
    end_round();
    if (!total_) return std::nullopt;
    return ChatChunk(blank_).set_usage(total_);
  }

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

  void end_round() {
    if (round_usage_ && total_) *total_ += *round_usage_;
    if (!total_) total_ = round_usage_;
    round_usage_.reset();
  }

  ChatChunk blank_;
  int round_ = 0;
  std::int64_t characters_ = 0;   // Of the joined text so far.
  std::int64_t round_start_ = 0;  // Where this round's text begins in it.
  bool is_named_ = false;
  bool has_begun_ = false;
  FinishReason finish_;
  std::optional<Usage> round_usage_;
  std::optional<Usage> total_;
};

}  // namespace

async_generator<ChatChunk> to_chunks(async_generator<ToolEvent> events) {
  RoundJoiner joiner;
  std::exception_ptr failure;
  try {
    COCHAT_FOR_CO_AWAIT(const ToolEvent& event, events) {
      const ChatChunk* chunk = event.chunk();
      if (chunk != nullptr && joiner.add(event.round(), *chunk)) co_yield joiner.join(*chunk);
    }
  } catch (...) {
    failure = std::current_exception();
  }
  if (!failure) co_yield joiner.finish_chunk();
  if (std::optional<ChatChunk> usage = joiner.usage_chunk()) co_yield std::move(*usage);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace cochat
