#pragma once

#include <cochat/chunk.hpp>
#include <cochat/error.hpp>
#include <cochat/limits.hpp>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/namespaces.hpp"
#include "values/json_unwrapper.hpp"
#include "values/token_estimate.hpp"
#include "wire/reply/call_restorer.hpp"

namespace cochat::wire {

/// What cochat must do to an answer, since its request could not ask the server for it.
struct AnswerMends {
  std::vector<std::string> stop;
  std::int64_t input_tokens = 0;  ///< An estimate, for an answer that `stop` ends before its usage.
  OwnTools tools;
  bool has_old_functions = false;  ///< A call is a `function_call`, as before there were tools.
  bool unwraps_json = false;
  json::value schema;  ///< One that the server enforces only in part, or null.

  bool operator==(const AnswerMends&) const = default;
};

/// Does that to the chunks of an answer that has one choice.
class AnswerMender {
 public:
  AnswerMender(std::shared_ptr<const AnswerMends> mends, const Limits& limits)
      : mends_(std::move(mends)),
        limits_(limits),
        estimate_(mends_->input_tokens),
        calls_(mends_->tools) {}

  /// It may hold back the end of a text, or a part of a call.
  void mend(ChatChunk& chunk);
  /// Whether a stop text has ended the answer. The chunk that had it was the last.
  bool is_cut() const noexcept { return is_cut_; }
  /// What is still held back, for an answer that ends or fails with no finish reason.
  std::optional<ChatChunk> take_rest();
  /// Throws if a call of an answer that is complete must not be run.
  void check_calls() const {
    if (!has_ended_early_) calls_.check_inputs();
  }
  /// Why the finished answer does not fit its schema, if it does not.
  const std::optional<Error>& failure() const noexcept { return failure_; }
  std::size_t held_bytes() const noexcept {
    return content_.size() + calls_.held_bytes() + (old_call_ ? old_call_->arguments.size() : 0);
  }

 private:
  std::string take_text(ChatChunk& chunk, bool is_last);
  void cut(ChatChunk& chunk, const std::string& stop);
  void mend_calls(ChoiceDelta& choice, bool is_last);
  void make_old_form(ChoiceDelta& choice);
  void follow_withdrawals(ChoiceDelta& choice);
  void check(ChoiceDelta& choice);

  std::shared_ptr<const AnswerMends> mends_;
  Limits limits_;
  values::UsageEstimate estimate_;
  std::optional<Usage> usage_;
  std::string held_text_;
  std::size_t given_size_ = 0;  // Of the content.
  values::JsonUnwrapper unwrapper_;
  std::optional<ToolCallDelta> old_call_;
  CallRestorer calls_;
  std::string content_;  // Only if there is a schema.
  std::optional<Error> failure_;
  bool has_calls_ = false;
  bool is_cut_ = false;
  bool has_ended_early_ = false;
};

}  // namespace cochat::wire
