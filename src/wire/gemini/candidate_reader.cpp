#include "wire/gemini/candidate_reader.hpp"

#include "base/errors.hpp"
#include "base/ids.hpp"
#include "base/json_access.hpp"
#include "base/memory.hpp"
#include "values/finish_reasons.hpp"
#include "wire/gemini/dialect.hpp"
#include "wire/request/settings.hpp"
#include "wire/turn/turn.hpp"

namespace cochat::wire::gemini {
namespace {

TokenLogprob token_of(const JsonNode& wire) {
  return {std::string(text_of(member(&wire, "token"))),
          number_of(member(&wire, "logProbability")).value_or(0)};  // Google leaves zeros out.
}

Logprobs logprobs_in(const JsonNode* result) {
  Logprobs logprobs;
  const std::span<const JsonNode> tops = items_of(member(result, "topCandidates"));
  for (const JsonNode& chosen : items_of(member(result, "chosenCandidates"))) {
    const std::size_t step = logprobs.content.size();
    TokenLogprob& token = logprobs.content.emplace_back(token_of(chosen));
    if (step >= tops.size()) continue;
    for (const JsonNode& other : items_of(member(&tops[step], "candidates")))
      token.top.push_back(token_of(other));
  }
  return logprobs;
}

/// A list in a later event has only what is new, unless it repeats all of the earlier one.
void merge_metadata(json::value& held, const json::value& later) {
  if (held.is_object() && later.is_object()) {
    for (const auto& [name, value] : later.get_object())
      merge_metadata(held.get_object()[name], value);
    return;
  }
  const std::span<const json::value> had = items_of(&held);
  const std::span<const json::value> more = items_of(&later);
  const bool repeats = had.size() <= more.size() && std::ranges::equal(had, more.first(had.size()));
  if (later.is_array() && !repeats) {
    // Not insert(), which in Boost 1.81 leaves a range uninitialised if the array grows.
    for (const json::value& item : more) held.get_array().push_back(item);
  } else if (!later.is_null()) {
    held = later;
  }
}

}  // namespace

CandidateReader::CandidateReader(int index, const Limits& limits, const Expectation& expected)
    : turn_(dialect, expected, limits) {
  turn_.envelope().edit_choices().front().set_index(index);
}

void CandidateReader::read(const JsonNode& candidate) {
  const Logprobs all = logprobs_in(member(candidate, "logprobsResult"));
  const Logprobs* logprobs = all.empty() ? nullptr : &all;
  const std::span<const JsonNode> parts = items_of(member(member(candidate, "content"), "parts"));
  for (const JsonNode& part : parts) {
    if (&part != parts.data()) content_.end_part();
    if (part.is_object()) read_part(part, logprobs);
  }
  turn_.add_content("", logprobs);
  for (const auto& [name, value] :
       other_members(candidate, {"content", "index", "finishReason", "logprobsResult"}))
    keep(name, value);
  take_reason(text_of(member(candidate, "finishReason")));
}

/// The log probabilities go with the first text.
void CandidateReader::read_part(const JsonNode& part, const Logprobs*& logprobs) {
  if (const JsonNode* call = member(part, "functionCall")) return read_call(*call, part);
  json::object others = other_members(part, {"text", "thought"});
  const JsonNode* text = member(part, "text");
  const bool is_signed = !text_of(member(others, signature_member)).empty();
  if (!is_signed) others.erase(signature_member);
  if (text == nullptr && others.size() > std::size_t{is_signed}) {
    note_output();
    return add_item(other_members(part, {}));
  }
  if (is_true(member(part, "thought"))) {
    add_thought(text_of(text));
    others["thought"] = true;
  } else if (!text_of(text).empty()) {
    if (!others.empty()) end_text();
    add_text(text_of(text), std::exchange(logprobs, nullptr));
    if (!others.empty()) end_text(std::move(others));
    return;
  }
  if (!is_signed) return;
  others["text"] = text_of(text);
  add_waiting_item();
  text_of(text).empty() ? void(waiting_ = std::move(others)) : add_item(std::move(others));
}

void CandidateReader::add_text(std::string_view text, const Logprobs* logprobs) {
  note_output();
  content_.add(text);
  turn_.add_content(text, logprobs);
}

void CandidateReader::add_thought(std::string_view text) {
  if (text.empty()) return;
  note_output();
  turn_.add_reasoning(0, text);
}

void CandidateReader::add_to_argument(std::string_view path, std::string_view piece) {
  if (!open_call_) throw_stray_arguments();
  note_output();
  arguments_.add_text(path, piece, true);
  turn_.add_progress();
}

void CandidateReader::read_call(const JsonNode& call, const JsonNode& part) {
  const bool is_new = !text_of(member(&call, "name")).empty();
  if (!is_new && !open_call_) {
    if (member(&call, "args") != nullptr || !items_of(member(&call, "partialArgs")).empty())
      throw_stray_arguments();
    return;
  }
  note_output();
  if (is_new) open_call(call);
  if (const std::string_view signature = text_of(member(part, signature_member));
      !signature.empty())
    add_item({{signature_member, signature}, {signed_call_member, call_.id}});
  if (is_new) {
    call_.native = other_members(part, {"functionCall", signature_member});
    turn_.name_call(*open_call_, call_.id, text_of(member(&call, "name")));
  }
  arguments_.add(call);
  is_true(member(&call, "willContinue")) ? turn_.add_progress() : close_call();
}

void CandidateReader::open_call(const JsonNode& call) {
  if (open_call_) {
    if (arguments_.is_in_text()) throw reply_error("the reply began a call in the middle of one");
    close_call();
  }
  end_text();
  open_call_ = turn_.number_call();
  call_.kind = TurnItem::Kind::call;
  call_.id = text_of(member(&call, "id"));
  if (call_.id.empty()) call_.id = made_up_id(made_up_call_prefix);
}

void CandidateReader::close_call() {
  turn_.add_arguments(*std::exchange(open_call_, std::nullopt), arguments_.take());
  call_.position = next_position_++;
  const bool is_bare = call_.native.empty();
  turn_.hold(call_.id.size());
  turn_.finish_item(std::exchange(call_, {}), is_bare);
}

/// `STOP` comes in the middle of code execution, and some gateways put it in every event.
void CandidateReader::note_output() {
  if (reason_ == FinishReason::stop) reason_ = FinishReason::none;
  add_waiting_item();
}

void CandidateReader::take_reason(std::string_view reason) {
  if (reason.empty() || reason == "FINISH_REASON_UNSPECIFIED") return;
  if (equal_in_any_case(reason, "STOP")) {
    if (!reason_) reason_ = FinishReason::stop;
  } else {
    values::take_reason(reason_, values::read_finish_reason(excerpt(reason)));
  }
}

/// Makes an item of the text since the last one.
void CandidateReader::end_text(json::object members) {
  if (text_begin_ == turn_.content_size()) return;
  content_.end_part();
  TurnItem item;
  item.kind = TurnItem::Kind::text;
  item.position = next_position_++;
  item.end = turn_.content_size();
  item.begin = std::exchange(text_begin_, item.end);
  const bool is_bare = members.empty();
  item.native = std::move(members);
  turn_.finish_item(std::move(item), is_bare);
}

void CandidateReader::add_item(json::object part) {
  end_text();
  turn_.begin_item(next_position_, part);
  turn_.finish_item(item_in(dialect, std::move(part), next_position_++), false);
}

void CandidateReader::add_waiting_item() {
  if (waiting_) add_item(*std::exchange(waiting_, std::nullopt));
}

void CandidateReader::keep(std::string_view name, const json::value& value) {
  if (value.is_null() || is_off(value)) return;
  json::value& held = others_[name];
  if (name.ends_with("Metadata")) {
    turn_.hold(name.size() + weight_of(value));
    return merge_metadata(held, value);
  }
  if (!held.is_null()) turn_.release(name.size() + weight_of(held));
  turn_.hold(name.size() + weight_of(held = value));
}

std::optional<Error> CandidateReader::failure() const {
  std::optional<Error> error = values::finish_error(reason_.name(), true);
  const std::string_view cause = text_of(member(others_, "finishMessage"));
  if (!error || cause.empty()) return error;
  return Error(error->kind(), error->what() + (": " + excerpt(cause, 2000)), error->details());
}

bool CandidateReader::has_ended() const noexcept {
  return reason_ && !(open_call_ && !ended_early(reason_));
}

void CandidateReader::finish() {
  add_citations(others_, content_, turn_);
  add_waiting_item();
  end_text();
  turn_.envelope().edit_choices().front().set_extra(std::move(others_));
  turn_.finish(reason_.name());
}

}  // namespace cochat::wire::gemini
