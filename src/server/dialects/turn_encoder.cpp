#include "server/dialects/turn_encoder.hpp"

#include <cochat/limits.hpp>

#include "base/errors.hpp"
#include "base/footprint.hpp"
#include "base/json_access.hpp"
#include "base/memory.hpp"
#include "server/dialects/wrapper.hpp"
#include "values/members.hpp"
#include "values/server_calls.hpp"
#include "wire/turn/turn.hpp"

namespace cochat::wire {
namespace {

/// At least the size of `text` in JSON, where an escape makes one byte up to six.
std::size_t escaped_size(std::string_view text) noexcept {
  std::size_t size = text.size();
  for (const unsigned char c : text) {
    if (c < ' ' || c == '"' || c == '\\') size += c < ' ' && c != '\n' ? 5 : 1;
  }
  return size;
}

std::size_t size_in_json(const TokenLogprob& token) noexcept {
  std::size_t size =
      sizeof token + escaped_size(token.token) + 4 * token.bytes.size() + weight_of(token.extra);
  for (const TokenLogprob& other : token.top) size += size_in_json(other);
  return size;
}

}  // namespace

void TurnEncoder::begin(const ChatChunk& first, std::string& out) {
  out_ = &out;
  if (identity_) return;
  const bool keeps_id = first.id().starts_with(rules_.id_prefix);
  identity_ = Identity::of(keeps_id ? std::string(first.id()) : made_up_id(rules_.id_prefix),
                           first.created(), first.model(), form_.model);
  if (is_streamed()) write_start(first.usage());
}

void TurnEncoder::add(ChatChunk& chunk, std::string& out) {
  begin(chunk, out);
  for (ChoiceDelta& choice : chunk.edit_choices()) {
    if (choice.index() != 0) continue;
    if (choice.finish_reason()) ending_ = chunk.extra();
    if (normalizer_.clean(choice)) take(choice);
  }
  write_due();
}

void TurnEncoder::finish(const std::optional<Usage>& usage, std::string& out) {
  begin(ChatChunk(), out);
  for (const ChoiceDelta& last : normalizer_.take_endings()) finish_reason_ = last.finish_reason();
  close_last();
  // Claude Code prints nothing if a wrapper follows the final text, and only a turn with calls
  // or a picture has to go back whole.
  if (needs_wrapper() &&
      (has_calls() || !ends_in_text_ || values::has_media(wrapped_turn_.items))) {
    open(ServedItem::reasoning);
    close_last();
  }
  for (ServedItem* call : calls_) {
    if (call->said.empty() && call->tool != ServedItem::custom && !ended_early(finish_reason_))
      append(*call, "{}");
    call->is_closed = true;
  }
  write_due();
  write_end(usage);
}

void TurnEncoder::take(const ChoiceDelta& choice) {
  if (!choice.reasoning().empty()) {
    take_text(ServedItem::reasoning, choice.reasoning());
    if (!is_one_of(choice.reasoning_member(), {"", "reasoning_content"})) {
      wrapper_["member"] = choice.reasoning_member();
    }
  }
  if (!choice.message_extra().empty()) take_signatures(choice.message_extra());
  for (const TurnItem& item : choice.turn().items) {
    if (item.is_withdrawn) {
      withdraw(item);
    } else if (item.is_finished) {
      take_item(item, choice.turn());
    }
  }
  take_text(ServedItem::text, choice.content(), choice.logprobs().content);
  take_text(ServedItem::refusal, choice.refusal());
  for (const json::value& annotation : items_of(member(choice.message_extra(), "annotations"))) {
    if (annotation.is_object()) take_annotation(annotation.get_object());
  }
  for (const ToolCallDelta& piece : choice.tool_calls()) take_call(piece);
}

void TurnEncoder::take_text(ServedItem::Kind kind, std::string_view piece,
                            std::span<const TokenLogprob> logprobs) {
  ServedItem* item = open_of(kind);
  if (piece.empty() && (logprobs.empty() || item == nullptr)) return;
  const bool is_parted = kind == ServedItem::text ? rules_.parts_texts && content_size_ > 0
                                                  : kind == ServedItem::reasoning && has_reasoning_;
  if (kind == ServedItem::text) content_size_ += piece.size();
  if (kind == ServedItem::reasoning) has_reasoning_ = true;
  if (item == nullptr) {
    item = &open(kind);
    if (is_parted && piece == blank_line) return;  // The start of an item stands for it.
  }
  append(*item, piece, logprobs);
}

void TurnEncoder::take_call(const ToolCallDelta& piece) {
  const auto index = static_cast<std::size_t>(piece.index);
  const bool is_new = index == calls_.size();
  const json::value* custom = rules_.has_other_tools ? member(piece.extra, "custom") : nullptr;
  json::object signatures = values::signatures_in(piece.extra);
  if (rules_.has_other_tools) signatures = other_members(signatures, {"type", "custom"});
  if (!signatures.empty()) {
    json::object by_id;
    by_id[is_new ? piece.id : calls_[index]->call_id] = std::move(signatures);
    keep_for_wrapper("calls", std::move(by_id));
  }
  if (is_new) calls_.push_back(&open(ServedItem::call));
  ServedItem& call = *calls_[index];
  if (custom != nullptr) call.tool = ServedItem::custom;
  if (rules_.has_other_tools && text_of(member(piece.extra, "type")) == "tool_search")
    call.tool = ServedItem::tool_search;
  if (const json::value* space =
          rules_.has_other_tools ? member(piece.extra, "namespace") : nullptr) {
    call.bytes += hold(weight_of(*space));
    call.members["namespace"] = *space;
  }
  const std::string_view name = custom != nullptr ? text_of(member(custom, "name")) : piece.name;
  const std::string_view said =
      custom != nullptr ? text_of(member(custom, "input")) : piece.arguments;
  hold(escaped_size(piece.id) + escaped_size(name));
  call.call_id += piece.id;
  if (custom == nullptr || call.name.empty()) call.name += name;
  if (!said.empty()) append(call, said);
}

void TurnEncoder::withdraw(const TurnItem& withdrawn) {
  ServedItem* item = nullptr;
  if (withdrawn.kind == TurnItem::Kind::reasoning) item = open_of(ServedItem::reasoning);
  if (withdrawn.kind == TurnItem::Kind::text && withdrawn.begin < withdrawn.end) {
    item = open_of(ServedItem::text);
    content_size_ = withdrawn.begin;
  }
  if (withdrawn.kind == TurnItem::Kind::call && !calls_.empty()) {
    item = calls_.back();
    calls_.pop_back();
  }
  if (item == nullptr) return;
  if (item->is_started && item->kind == ServedItem::call && !rules_.can_withdraw)
    throw withdrawn_call_error();
  item->is_withdrawn = item->is_closed = true;
}

void TurnEncoder::take_annotation(json::object annotation) {
  if (!takes_annotation(annotation)) return;
  ServedItem* item = open_of(ServedItem::text);
  if (item == nullptr) item = &open(ServedItem::text);
  item->bytes += hold(weight_of(annotation));
  item->annotations.push_back(std::move(annotation));
  if (item->is_started) write_annotation(*item, item->annotations.size() - 1);
}

void TurnEncoder::take_signatures(const json::object& extra) {
  json::object signatures = values::signatures_in(extra);
  values::erase_blank_reasoning(signatures);
  if (items_of(member(signatures, "reasoning_details")).empty()) {
    signatures.erase("reasoning_details");
  }
  if (!signatures.empty()) keep_for_wrapper("extra", std::move(signatures));
}

void TurnEncoder::take_item(const TurnItem& finished, const Turn& turn) {
  const bool is_own = turn.api == rules_.api;
  ServedItem* item = nullptr;
  if (finished.kind == TurnItem::Kind::text) {
    // A bare text comes late, when the open item is another.
    if (is_own && finished.end == content_size_) item = open_of(ServedItem::text);
  } else if (finished.kind == TurnItem::Kind::call) {
    const auto call = std::ranges::find(calls_, finished.id, &ServedItem::call_id);
    if (is_own && call != calls_.end()) item = *call;
  } else {
    item = open_of(ServedItem::reasoning);
    if (!is_own || !passes(finished, item != nullptr ? item->said : std::string())) {
      turn_bytes_ += hold(sizeof finished + weight_of(finished.native));
      wrapped_turn_.api = turn.api;
      wrapped_turn_.host = turn.host;
      wrapped_turn_.items.push_back(finished);
      return close_last();
    }
    if (const json::value* signature = member(finished.native, "signature");
        signature == nullptr || finished.kind != TurnItem::Kind::reasoning) {
      item = &open(ServedItem::other);
    } else {
      if (item == nullptr) item = &open(ServedItem::reasoning);
      item->token = text_of(signature);
    }
  }
  if (item == nullptr) return;
  item->bytes += hold(weight_of(finished.native));
  item->members = finished.native;
  if (item->kind != ServedItem::call) close_last();
}

void TurnEncoder::keep_for_wrapper(std::string_view name, json::object members) {
  wrapper_bytes_ += hold(weight_of(members));
  values::merge_members(object_in(wrapper_[name]), members);
  // Pieces that merge take far less together than apart, so the whole is weighed now and then.
  if (wrapper_bytes_ <= 2 * wrapper_weight_) return;
  held_ -= wrapper_bytes_;
  wrapper_bytes_ = wrapper_weight_ = hold(weight_of(wrapper_));
}

ServedItem* TurnEncoder::open_of(ServedItem::Kind kind) noexcept {
  if (items_.empty() || items_.back().is_closed || items_.back().kind != kind) return nullptr;
  return &items_.back();
}

ServedItem& TurnEncoder::open(ServedItem::Kind kind) {
  close_last();
  if (kind != ServedItem::reasoning && needs_wrapper()) {
    open(ServedItem::reasoning);
    close_last();
  }
  hold(sizeof(ServedItem));
  ends_in_text_ = kind == ServedItem::text || kind == ServedItem::refusal;
  return items_.emplace_back(ServedItem{kind});
}

void TurnEncoder::append(ServedItem& item, std::string_view piece,
                         std::span<const TokenLogprob> logprobs) {
  if (!item.is_started || keeps_output() || item.kind == ServedItem::reasoning) {
    item.bytes += hold(escaped_size(piece));
    item.said += piece;
    for (const TokenLogprob& token : logprobs) item.bytes += hold(size_in_json(token));
    item.logprobs.insert(item.logprobs.end(), logprobs.begin(), logprobs.end());
  }
  if (item.is_started) write_piece(item, piece, logprobs);
  note_use(*this, item);
  note_bytes(item.said.data() + item.said.size(), 128);
}

void TurnEncoder::close_last() {
  if (items_.empty() || items_.back().is_closed || items_.back().kind == ServedItem::call) return;
  ServedItem& item = items_.back();
  item.is_closed = true;
  if (item.kind != ServedItem::reasoning || !item.token.empty()) return;
  if (!wrapped_turn_.items.empty()) {
    json::object& extra = object_in(wrapper_["extra"]);
    extra = with_stored_turn(std::move(extra), std::exchange(wrapped_turn_, {}));
  }
  item.token = wrap(std::exchange(wrapper_, {}));
  item.bytes += std::exchange(wrapper_bytes_, 0) + std::exchange(turn_bytes_, 0);
  wrapper_weight_ = 0;
}

void TurnEncoder::write_due() {
  while (!items_.empty()) {
    ServedItem& item = items_.front();
    item.index = written_count_;
    const bool has_events =
        is_streamed() && (!item.is_withdrawn || item.is_started || rules_.can_withdraw);
    // A call's name may come in pieces before its arguments, or whole after some of them.
    const bool is_ready = item.kind != ServedItem::call || item.is_closed ||
                          (!item.name.empty() && !item.said.empty());
    if (has_events && !item.is_started && is_ready) {
      item.is_started = true;
      write_item_start(item);
      if (!item.said.empty()) write_piece(item, item.said, item.logprobs);
      for (std::size_t i = 0; i < item.annotations.size(); ++i) write_annotation(item, i);
    }
    if (!item.is_closed) return;
    if (has_events) write_item_end(item);
    if (!item.is_withdrawn || (item.is_started && !rules_.can_withdraw)) ++written_count_;
    if (keeps_output() && !item.is_withdrawn) {
      append_item(output_.empty() ? output_ : output_ += ',', item);
    } else {
      held_ -= item.bytes + sizeof item;
    }
    items_.pop_front();
  }
}

std::size_t TurnEncoder::hold(std::size_t bytes) {
  const std::size_t limit = Limits().answer_bytes;
  if (bytes > limit - held_) throw limit_error("the answer", "answer_bytes", limit);
  held_ += bytes;
  return bytes;
}

JsonWriter TurnEncoder::open_event(std::string_view type) const {
  JsonWriter event(out_->append("event: ").append(type).append("\ndata: "));
  event.add("type", type);
  return event;
}

void TurnEncoder::close_event(JsonWriter& event) const {
  event.close();
  *out_ += "\n\n";
}

void TurnEncoder::add_output(JsonWriter& object, std::string_view name) const {
  object.key(name);
  out_->append("[").append(output_) += ']';
}

}  // namespace cochat::wire
