#include <boost/json/value.hpp>
#include <cochat/chunk.hpp>
#include <cochat/completion.hpp>
#include <cochat/error.hpp>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/footprint.hpp"
#include "base/json_access.hpp"
#include "base/json_writer.hpp"
#include "base/memory.hpp"
#include "server/dialects/chat/served.hpp"
#include "server/dialects/errors.hpp"
#include "server/dialects/normalizer.hpp"
#include "server/dialects/served_dialect.hpp"
#include "wire/chat/members.hpp"

namespace cochat::wire::chat {
namespace {

std::string frame_prefix(const Identity& identity, const json::object& extra) {
  std::string prefix = "data: ";
  JsonWriter frame(prefix);
  frame.add("id", identity.id);
  frame.add("object", "chat.completion.chunk");
  frame.add("created", identity.created);
  frame.add("model", identity.model);
  for (const auto& [name, value] :
       other_members(extra, {"id", "object", "created", "model", "choices", "usage", "error"})) {
    frame.add(name, value);
  }
  frame.key("choices");
  return prefix += '[';
}

bool is_list_without_indexes(const json::value& value) {
  return value.is_array() && std::ranges::any_of(value.get_array(), [](const json::value& item) {
           const json::value* index = member(&item, "index");
           return item.is_object() && (index == nullptr || !index->is_int64());
         });
}

/// Turns the chunks of one answer into SSE frames, one choice to a frame, and appends them to
/// `out`. A chunk of plain text allocates nothing.
class FrameEncoder final : public AnswerEncoder {
 public:
  explicit FrameEncoder(const AnswerForm& form)
      : asked_model_(form.model), include_usage_(form.has_usage) {}

  void add(ChatChunk& chunk, std::string& out) override {
    const bool has_new_members = take_envelope(chunk);
    const std::size_t before = out.size();
    for (ChoiceDelta& choice : chunk.edit_choices()) {
      if (!choice.message_extra().empty() || !choice.turn().items.empty()) {
        wrap_turn(choice);
        if (std::ranges::count(choice.turn().items, TurnItem::Kind::call, &TurnItem::kind) > 0)
          throw withdrawn_call_error();
        hold_lists(choice.set_turn({}));
      }
      if (!normalizer_.clean(choice)) continue;
      if (!choice.tool_calls().empty()) {
        hold_bare_call(choice);
        if (choice == ChoiceDelta(choice.index())) continue;
      }
      write_choice(choice, out);
    }
    if (!has_new_members || out.size() != before) return;
    // Callers index `choices[0]`, so members that came without a choice get an empty one. Before
    // the role and after a finish reason they wait for the next frame instead.
    if (identity_ && !normalizer_.is_finishing()) return write_empty_choice(out);
    unsent_bytes_ += weight_of(chunk.extra());
    for (const auto& [name, value] : chunk.extra()) unsent_[name] = value;
  }

  /// The finish reasons, the usage if it was asked for, and `[DONE]`.
  void finish(const std::optional<Usage>& usage, std::string& out) override {
    if (!identity_) write_empty_choice(out);
    write_tail(usage, out);
    out += "data: [DONE]\n\n";
  }

  /// The same, with an error frame in place of `[DONE]`.
  void fail(const Error& error, const std::optional<Usage>& usage, std::string& out) override {
    if (identity_) write_tail(usage, out);
    out.append("data: ").append(openai_error_body(error)).append("\n\n");
  }

  std::size_t held_bytes() const noexcept override {
    std::size_t bytes =
        (lists_ ? lists_->held_bytes() : 0) + unsent_bytes_ + normalizer_.held_bytes();
    for (const auto& [index, call] : bare_calls_) bytes += call.id.size() + call.name.size();
    return bytes;
  }

 private:
  /// OpenAI's SDKs cannot merge such lists as OpenRouter's `annotations`: Python's throws at the
  /// second, and Node's keeps only the last.
  void hold_lists(ChoiceDelta& choice) {
    const auto is_list = [](const auto& each) { return is_list_without_indexes(each.value()); };
    if (std::ranges::none_of(choice.message_extra(), is_list)) return;
    json::object lists;
    json::object rest;
    for (const auto& each : choice.message_extra())
      (is_list(each) ? lists : rest)[each.key()] = each.value();
    if (!lists_) lists_ = std::make_unique<Accumulator>();
    lists_->add(ChatChunk(ChoiceDelta(choice.index()).set_message_extra(std::move(lists))));
    choice.set_message_extra(std::move(rest));
  }

  /// A name may come in pieces, of which Node's SDK would keep only the last. So a call begins with
  /// its first arguments, by when the name is whole.
  void hold_bare_call(ChoiceDelta& choice) {
    std::vector<ToolCallDelta> calls;
    if (auto held = bare_calls_.extract(choice.index())) calls.push_back(std::move(held.mapped()));
    for (const ToolCallDelta& piece : choice.tool_calls()) add_piece(calls, piece);
    const ToolCallDelta& last = calls.back();
    if (!last.id.empty() && last.arguments.empty() && last.extra.empty()) {
      bare_calls_[choice.index()] = std::move(calls.back());
      calls.pop_back();
    }
    choice.set_tool_calls(std::move(calls));
  }

  /// Returns whether the chunk's unmodelled members differ from those of the one before.
  bool take_envelope(const ChatChunk& chunk) {
    if (&chunk.extra() == &envelope_.extra()) return false;
    const bool differs = chunk.extra() != envelope_.extra();
    if (differs) prefix_.clear();
    envelope_ = chunk;
    envelope_.set_choices({});
    return differs;
  }

  void open_frame(std::string& out) {
    note_use(*this);
    note_items(prefix_);
    if (!identity_) {
      identity_ =
          Identity::of(envelope_.id(), envelope_.created(), envelope_.model(), asked_model_);
    }
    if (unsent_.empty()) {
      if (prefix_.empty()) prefix_ = frame_prefix(*identity_, envelope_.extra());
      out += prefix_;
      // Large members go out once, or an event of many choices would multiply them.
      if (prefix_.size() > 65536) frame_prefix(*identity_, {}).swap(prefix_);
      return;
    }
    for (const auto& [name, value] : envelope_.extra()) unsent_[name] = value;
    out += frame_prefix(*identity_, std::exchange(unsent_, {}));
    unsent_bytes_ = 0;
  }

  void write_choice(const ChoiceDelta& choice, std::string& out) {
    open_frame(out);
    append_choice_delta(out, choice);
    out += "]}\n\n";
  }

  void write_empty_choice(std::string& out) {
    ChoiceDelta empty;
    normalizer_.clean(empty);
    write_choice(empty, out);
  }

  void write_tail(const std::optional<Usage>& usage, std::string& out) {
    for (const auto& [index, call] : std::exchange(bare_calls_, {})) {
      write_choice(ChoiceDelta(index).set_tool_calls({call}), out);
    }
    if (const std::unique_ptr<Accumulator> lists = std::move(lists_)) {
      for (const Choice& choice : lists->completion().choices) {
        write_choice(ChoiceDelta(choice.index).set_message_extra(choice.message.extra), out);
      }
    }
    for (const ChoiceDelta& ending : normalizer_.take_endings()) write_choice(ending, out);
    if (!include_usage_ || !usage) return;
    open_frame(out);
    out += "],\"usage\":";
    append_usage(out, *usage);
    out += "}\n\n";
  }

  std::string prefix_;  // A frame up to its choices; empty when it must be made again.
  ChatChunk envelope_;  // The latest chunk's, which keeps the address of its members valid.
  Normalizer normalizer_;
  std::optional<Identity> identity_;    // Set by the first frame.
  json::object unsent_;                 // Unmodelled members that no frame has carried yet.
  std::unique_ptr<Accumulator> lists_;  // Those that must come in one piece, at the end.
  std::size_t unsent_bytes_ = 0;
  std::map<int, ToolCallDelta> bare_calls_;  // By choice: a call that has no arguments yet.
  std::string asked_model_;
  bool include_usage_;
};

}  // namespace

std::unique_ptr<AnswerEncoder> make_encoder(const AnswerForm& form) {
  return form.is_streamed ? std::make_unique<FrameEncoder>(form) : make_completion_encoder(form);
}

}  // namespace cochat::wire::chat
