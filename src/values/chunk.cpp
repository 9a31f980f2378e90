#include <algorithm>
#include <atomic>
#include <cmath>
#include <cochat/chunk.hpp>

#include "base/json_access.hpp"
#include "values/chunk_access.hpp"
#include "values/server_calls.hpp"

namespace cochat {
namespace {

/// `*shared`, to change: made if there is none, and copied first if another holder would see it.
template <class Shared>
Shared& writable(std::shared_ptr<Shared>& shared) {
  if (!shared) {
    shared = std::make_shared<Shared>();
  } else if (shared.use_count() > 1) {
    shared = std::make_shared<Shared>(*shared);
  } else {
    // use_count() is a relaxed load. Dropping a reference acquires, which orders this write after
    // the reads of a holder that has just let go on another thread.
    std::shared_ptr<Shared>(shared).reset();
  }
  return *shared;
}

template <class Shared>
const Shared& readable(const std::shared_ptr<Shared>& shared) noexcept {
  if (shared) return *shared;
  static const Shared empty{};
  return empty;
}

}  // namespace

bool TokenLogprob::operator==(const TokenLogprob& other) const {
  const bool is_as_likely =
      logprob == other.logprob || (std::isnan(logprob) && std::isnan(other.logprob));
  return is_as_likely && token == other.token && bytes == other.bytes && top == other.top &&
         extra == other.extra;
}

struct ChoiceDelta::Rest {
  Role role;
  FinishReason finish_reason;
  std::string reasoning;         // Only beside content.
  std::string reasoning_member;  // Empty: "reasoning_content".
  std::string refusal;
  std::vector<ToolCallDelta> tool_calls;
  Turn turn;
  Logprobs logprobs;
  json::object extra;
  json::object message_extra;

  /// What `ChunkAccess::set_mirror()` notes, and any other change clears.
  struct Mirror {
    std::uint64_t series = 0;
    std::size_t place = 0;
    bool operator==(const Mirror&) const noexcept { return true; }
  } mirror;

  bool operator==(const Rest&) const = default;
};

ChoiceDelta::Rest& ChoiceDelta::edit_rest() {
  Rest& rest = writable(rest_);
  rest.mirror.series = 0;
  return rest;
}

const ChoiceDelta::Rest& ChoiceDelta::rest() const noexcept { return readable(rest_); }
const Role& ChoiceDelta::role() const noexcept { return rest().role; }
std::string_view ChoiceDelta::refusal() const noexcept { return rest().refusal; }
const Turn& ChoiceDelta::turn() const noexcept { return rest().turn; }
const Logprobs& ChoiceDelta::logprobs() const noexcept { return rest().logprobs; }
const FinishReason& ChoiceDelta::finish_reason() const noexcept { return rest().finish_reason; }
const json::object& ChoiceDelta::extra() const noexcept { return rest().extra; }

const json::object& ChoiceDelta::message_extra() const noexcept { return rest().message_extra; }

std::span<const ToolCallDelta> ChoiceDelta::tool_calls() const noexcept {
  return rest().tool_calls;
}

std::string_view ChoiceDelta::reasoning() const noexcept {
  return text_is_reasoning_ ? text_.view() : rest().reasoning;
}

std::string_view ChoiceDelta::reasoning_member() const noexcept {
  const std::string_view name = rest().reasoning_member;
  return name.empty() ? "reasoning_content" : name;
}

bool ChoiceDelta::has_other_output() const noexcept {
  return rest_ &&
         (!rest_->refusal.empty() || !rest_->tool_calls.empty() ||
          values::has_server_call(rest_->turn.items) || values::has_media(rest_->turn.items));
}

ChoiceDelta& ChoiceDelta::set_index(int index) noexcept {
  index_ = index;
  return *this;
}

ChoiceDelta& ChoiceDelta::set_content(std::string_view text) {
  if (text_is_reasoning_) {
    if (text.empty()) return *this;
    edit_rest().reasoning = text_.view();
    text_is_reasoning_ = false;
  } else if (text.empty() && !rest().reasoning.empty()) {
    text_.assign(std::exchange(edit_rest().reasoning, {}));
    text_is_reasoning_ = true;
    return *this;
  }
  text_.assign(text);
  return *this;
}

ChoiceDelta& ChoiceDelta::set_reasoning(std::string_view text) {
  if (content().empty()) {
    text_.assign(text);
    text_is_reasoning_ = !text.empty();
  } else if (text != rest().reasoning) {
    edit_rest().reasoning = text;
  }
  return *this;
}

ChoiceDelta& ChoiceDelta::set_reasoning_member(std::string_view name) {
  if (name == reasoning_member()) return *this;
  edit_rest().reasoning_member = name == "reasoning_content" ? "" : name;
  return *this;
}

// Setting nothing where there was nothing leaves a plain text delta without a `Rest`.

ChoiceDelta& ChoiceDelta::set_role(Role role) {
  if (rest_ || role != Role::none) edit_rest().role = std::move(role);
  return *this;
}

ChoiceDelta& ChoiceDelta::set_refusal(std::string_view text) {
  if (rest_ || !text.empty()) edit_rest().refusal = text;
  return *this;
}

ChoiceDelta& ChoiceDelta::set_tool_calls(std::vector<ToolCallDelta> calls) {
  if (rest_ || !calls.empty()) edit_rest().tool_calls = std::move(calls);
  return *this;
}

ChoiceDelta& ChoiceDelta::set_turn(Turn items) {
  if (!items.items.empty() || !turn().items.empty()) edit_rest().turn = std::move(items);
  return *this;
}

ChoiceDelta& ChoiceDelta::set_logprobs(Logprobs logprobs) {
  if (rest_ || !logprobs.empty()) edit_rest().logprobs = std::move(logprobs);
  return *this;
}

ChoiceDelta& ChoiceDelta::set_finish_reason(FinishReason reason) {
  if (rest_ || reason != FinishReason::none) edit_rest().finish_reason = std::move(reason);
  return *this;
}

ChoiceDelta& ChoiceDelta::set_extra(json::object members) {
  if (rest_ || !members.empty()) edit_rest().extra = std::move(members);
  return *this;
}

ChoiceDelta& ChoiceDelta::set_message_extra(json::object members) {
  if (rest_ || !members.empty()) edit_rest().message_extra = std::move(members);
  return *this;
}

bool ChoiceDelta::operator==(const ChoiceDelta& other) const {
  return index_ == other.index_ && content() == other.content() &&
         reasoning() == other.reasoning() && rest() == other.rest();
}

struct ChatChunk::Envelope {
  /// Shared apart, so that usage or a second choice does not copy it.
  struct Head {
    std::string id;
    std::string model;
    std::int64_t created = 0;
    json::object extra;
  };

  std::shared_ptr<Head> head;
  std::optional<Usage> usage;
  std::vector<ChoiceDelta> choices;  // Only when there are two or more.
};

const ChatChunk::Envelope& ChatChunk::envelope() const noexcept { return readable(envelope_); }
std::span<const ChoiceDelta> ChatChunk::several() const noexcept { return envelope().choices; }
const std::optional<Usage>& ChatChunk::usage() const noexcept { return envelope().usage; }
std::string_view ChatChunk::id() const noexcept { return readable(envelope().head).id; }
std::string_view ChatChunk::model() const noexcept { return readable(envelope().head).model; }
std::int64_t ChatChunk::created() const noexcept { return readable(envelope().head).created; }
const json::object& ChatChunk::extra() const noexcept { return readable(envelope().head).extra; }

const ChoiceDelta& ChatChunk::find_first() const noexcept {
  for (const ChoiceDelta& choice : several()) {
    if (choice.index() == 0) return choice;
  }
  static const ChoiceDelta none;
  return none;
}

bool ChatChunk::has_output() const noexcept {
  return std::ranges::any_of(choices(), &ChoiceDelta::has_output);
}

std::span<ChoiceDelta> ChatChunk::edit_choices() {
  if (has_single_) return {&single_, 1};
  if (several().empty()) return {};
  return writable(envelope_).choices;
}

ChatChunk& ChatChunk::add_choice(ChoiceDelta choice) {
  if (choices().empty()) {
    single_ = std::move(choice);
    has_single_ = true;
    return *this;
  }
  std::vector<ChoiceDelta>& all = writable(envelope_).choices;
  if (std::exchange(has_single_, false)) all.push_back(std::exchange(single_, ChoiceDelta()));
  all.push_back(std::move(choice));
  return *this;
}

ChatChunk& ChatChunk::set_choices(std::vector<ChoiceDelta> choices) {
  if (!several().empty()) writable(envelope_).choices.clear();
  has_single_ = false;
  single_ = ChoiceDelta();
  for (ChoiceDelta& choice : choices) add_choice(std::move(choice));
  return *this;
}

ChatChunk& ChatChunk::set_usage(std::optional<Usage> usage) {
  if (usage || envelope().usage) writable(envelope_).usage = std::move(usage);
  return *this;
}

ChatChunk& ChatChunk::set_id(std::string_view id) {
  if (id != readable(envelope().head).id) writable(writable(envelope_).head).id = id;
  return *this;
}

ChatChunk& ChatChunk::set_model(std::string_view model) {
  if (model != readable(envelope().head).model) writable(writable(envelope_).head).model = model;
  return *this;
}

ChatChunk& ChatChunk::set_created(std::int64_t seconds) {
  if (seconds != readable(envelope().head).created)
    writable(writable(envelope_).head).created = seconds;
  return *this;
}

ChatChunk& ChatChunk::set_extra(json::object members) {
  if (members != readable(envelope().head).extra)
    writable(writable(envelope_).head).extra = std::move(members);
  return *this;
}

bool ChatChunk::operator==(const ChatChunk& other) const {
  return id() == other.id() && model() == other.model() && created() == other.created() &&
         extra() == other.extra() && usage() == other.usage() &&
         std::ranges::equal(choices(), other.choices());
}

namespace detail {

json::object& ChunkAccess::extra(ChatChunk& chunk) {
  return writable(writable(chunk.envelope_).head).extra;
}

Usage& ChunkAccess::usage(ChatChunk& chunk) { return *writable(chunk.envelope_).usage; }
json::object& ChunkAccess::extra(ChoiceDelta& choice) { return choice.edit_rest().extra; }

json::object& ChunkAccess::message_extra(ChoiceDelta& choice) {
  return choice.edit_rest().message_extra;
}

namespace {

auto& mirror_at(auto& members, std::size_t place) noexcept {
  return members.begin()->value().get_array().front().get_object().begin()[place];
}

}  // namespace

void ChunkAccess::set_mirror(ChoiceDelta& choice, std::size_t place, std::string_view text) {
  static std::atomic<std::uint64_t> last_series = 0;
  ChoiceDelta::Rest& rest = writable(choice.rest_);
  mirror_at(rest.message_extra, place).value().get_string().assign(text.data(), text.size());
  if (rest.mirror.series == 0) rest.mirror = {++last_series, place};
}

const json::key_value_pair& ChunkAccess::mirror(const ChoiceDelta& choice) noexcept {
  return mirror_at(std::as_const(choice.rest_->message_extra), choice.rest_->mirror.place);
}

std::uint64_t ChunkAccess::mirror_series(const ChoiceDelta& choice) noexcept {
  return choice.rest_ ? choice.rest_->mirror.series : 0;
}

Logprobs& ChunkAccess::logprobs(ChoiceDelta& choice) { return choice.edit_rest().logprobs; }

std::vector<ToolCallDelta>& ChunkAccess::tool_calls(ChoiceDelta& choice) {
  return choice.edit_rest().tool_calls;
}

}  // namespace detail

std::span<const TurnItem> ChatChunk::items() const noexcept { return first().turn().items; }

}  // namespace cochat
