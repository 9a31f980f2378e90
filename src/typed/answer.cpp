#include <cochat/json.hpp>
#include <cochat/typed.hpp>

#include "values/finish_reasons.hpp"

namespace cochat {
namespace {

Error error_for(OutputError::Reason reason, std::string_view message, const std::string& path) {
  ErrorKind kind = ErrorKind::malformed;
  if (reason == OutputError::refused) kind = ErrorKind::content_filter;
  if (reason == OutputError::cut_off) kind = ErrorKind::truncated;
  ErrorDetails details;
  details.retryable = reason == OutputError::mismatch;
  return {kind, (path.empty() ? "" : path + ": ") + std::string(message), details};
}

/// Servers that do not enforce a schema let the model write its JSON as Markdown.
std::string_view without_code_fence(std::string_view text) {
  constexpr std::string_view fence = "```";
  const std::size_t open = text.find_first_not_of(" \t\r\n");
  if (open == text.npos || !text.substr(open).starts_with(fence)) return text;
  const std::size_t start = text.find('\n', open);
  const std::size_t close = text.rfind(fence);
  const bool is_last = text.find_last_not_of(" \t\r\n") + 1 == close + fence.size();
  return start < close && is_last ? text.substr(start + 1, close - start - 1) : text;
}

boost::json::value json_in(const ChatCompletion& completion) {
  if (!completion.refusal().empty()) {
    throw OutputError(OutputError::refused,
                      "the model refused: " + std::string(completion.refusal()));
  }
  const FinishReason reason = values::read_finish_reason(completion.finish_reason().name());
  values::check_finish_reason(reason.name(), true);
  if (reason == FinishReason::content_filter) {
    throw OutputError(OutputError::refused, "a content filter stopped the answer");
  }
  if (reason == FinishReason::length) {
    throw OutputError(OutputError::cut_off, "the answer was cut off; raise the token limit");
  }
  if (ended_early(reason)) {
    throw OutputError(OutputError::cut_off,
                      "the answer ended early: " + std::string(reason.name()));
  }
  try {
    return parse_json(without_code_fence(completion.text()));
  } catch (const Error& error) {
    throw OutputError(OutputError::mismatch, std::string("the answer is not JSON: ") + error.what(),
                      "$");
  }
}

}  // namespace

OutputError::OutputError(Reason reason, std::string_view message, std::string path)
    : Error(error_for(reason, message, path)),
      reason_(reason),
      path_(std::make_shared<const std::string>(std::move(path))) {}

OutputError::OutputError(OutputError error, ChatCompletion answer) : OutputError(std::move(error)) {
  answer_ = std::make_shared<const ChatCompletion>(std::move(answer));
}

const ChatCompletion& OutputError::answer() const noexcept {
  static const ChatCompletion none;
  return answer_ ? *answer_ : none;
}

boost::json::value answer_json(const ChatCompletion& completion) {
  try {
    return json_in(completion);
  } catch (const OutputError& error) {
    throw OutputError(error, completion);
  }
}

}  // namespace cochat
