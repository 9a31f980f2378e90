#pragma once

#include <optional>

#include "tools/chat_tail.hpp"
#include "tools/compaction_plan.hpp"
#include "tools/context_gauge.hpp"
#include "tools/loop.hpp"

namespace cochat::tools {

/// Keeps the view of a loop's chat within the model's context, if the loop is to do that. Only its
/// first look at the chat takes time for what was summarised.
class Compactor {
 public:
  /// `loop` must outlive it.
  explicit Compactor(const Loop& loop);

  /// What earlier rounds did to the chat stays from here on.
  void begin_round() { at_start_.reset(); }
  /// The messages to send.
  std::vector<Message> view() { return values::sent_messages(messages(), places()); }

  /// How `request`, which has that view, must shrink, if it must. If it was refused and cannot
  /// shrink, this undoes what the round has done to the chat, and throws.
  std::optional<CompactionPlan> plan(const ChatRequest& request);
  /// Changes the chat as `plan` says, all at once or not at all. Gives the text of a summary.
  asio::awaitable<std::optional<std::string>> apply(const CompactionPlan& plan);

  /// Takes note of a request that is sent without `plan()`.
  void measure(const ChatRequest& request);

  /// @name What became of the latest request.
  /// @{
  void note_answer(const ChatCompletion& answer);
  /// Returns whether the next request will be smaller for it.
  bool note_failure(const Error& error);
  /// The same for an answer that reached a token limit, which may have been the end of the context:
  /// llama.cpp and vLLM say `length` for both. It takes that for the cause once in a row.
  bool note_cut(const ChatCompletion& answer);
  /// @}

 private:
  std::vector<Message>& messages() const { return loop_->chat->messages; }
  values::Places places();

  const Loop* loop_;
  std::optional<ContextGauge> gauge_;
  RequestSize size_;
  std::size_t summary_ = 0;  // The place for which `kept_` was worked out.
  values::Places kept_;
  bool was_cut_ = false;
  std::optional<Error> refusal_;
  std::int64_t refused_size_ = 0;
  std::optional<ChatTail> at_start_;  // Of the round, once it has needed a plan.
  std::optional<ChatTail> planned_;
};

}  // namespace cochat::tools
