#pragma once

#include <cochat/completion.hpp>
#include <cochat/request.hpp>
#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tools/chat_tail.hpp"
#include "values/finish_reasons.hpp"

namespace cochat::tools {

/// Writes one answer and its results into a transcript, which can be sent after each function.
class RoundWriter {
 public:
  /// With `needs_approval`, a call that has not started is pending.
  RoundWriter(std::shared_ptr<ChatRequest> chat, bool needs_approval);

  /// Adds the chunk's text.
  void add(const ChatChunk& chunk);
  /// Adds the rest of the answer, which has ended well, and for each call a result that says it
  /// has not run.
  void finish();
  /// Takes the text out again, after a stream that broke.
  void discard() { cut_text(0); }
  /// In place of those three: goes on with the transcript's pending calls.
  void take_up();
  /// Throws if anyone else has changed the messages. Not between `add()` and `finish()`.
  void check() const { expected_.check(chat_->messages); }

  /// The answer so far.
  const ChatCompletion& answer() const { return accumulator_.completion(); }

  /// The calls to run, each with an id of its own.
  const std::vector<ToolCall>& calls() const { return calls_; }
  /// After `take_up()`: the names of the answer's other calls that failed or never ended, each by
  /// the index in `calls()` of the first that follows it.
  const std::multimap<std::size_t, std::string>& earlier_failures() const { return failures_; }
  /// Whether the server wants the answer back as it is, to go on with its own tools or after a
  /// compaction.
  bool is_paused() const { return values::is_pause(accumulator_.completion().finish_reason()); }

  /// @name Each replaces the result of a call.
  /// @{
  void set_unstarted(std::size_t call);
  void set_started(std::size_t call);
  void set_result(std::size_t call, Message output);
  /// @}

 private:
  struct Slot {
    std::size_t place;  // Of the call's result, in `expected_`.
    std::string_view unstarted_note;
  };

  void add_text(std::string_view text);
  void cut_text(std::size_t size);
  void append(Message message);
  void write(std::size_t call, Message result);
  void write_note(std::size_t call, std::string_view note);
  void drop_half_answer();

  std::shared_ptr<ChatRequest> chat_;
  ChatTail expected_;  // What its messages are, if no one else has changed them.
  bool needs_approval_;
  std::size_t text_size_ = 0;  // Of the answer so far, which `expected_` gets only at its end.
  Accumulator accumulator_;
  std::vector<ToolCall> calls_;
  std::vector<Slot> slots_;
  std::multimap<std::size_t, std::string> failures_;
};

}  // namespace cochat::tools
