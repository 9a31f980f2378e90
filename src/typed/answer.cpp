#include <algorithm>
#include <cochat/json.hpp>
#include <cochat/typed.hpp>
#include <optional>

#include "base/json_access.hpp"
#include "values/finish_reasons.hpp"
#include "values/json_schema.hpp"
#include "values/json_unwrapper.hpp"

namespace cochat {
namespace {

Error error_for(OutputError::Reason reason, std::string_view message, const std::string& path) {
  ErrorKind kind = ErrorKind::malformed;
  if (reason == OutputError::refused) kind = ErrorKind::content_filter;
  if (reason == OutputError::cut_off || reason == OutputError::missing) kind = ErrorKind::truncated;
  ErrorDetails details;
  details.retryable = reason == OutputError::mismatch;
  return {kind, (path.empty() ? "" : path + ": ") + std::string(message), details};
}

/// A chat template may have put the opening think tag in the prompt.
boost::json::value parse_answer(std::string_view text) try {
  return parse_json(values::unwrapped_json(text));
} catch (const Error&) {
  constexpr std::string_view close = "</think>";
  const std::size_t end = text.find(close);
  if (end == text.npos) throw;
  return parse_json(values::unwrapped_json(text.substr(end + close.size())));
}

boost::json::value json_in(const ChatCompletion& completion) {
  values::check_ending(completion);
  try {
    return parse_answer(completion.text());
  } catch (const Error& error) {
    throw OutputError(OutputError::mismatch, std::string("the answer is not JSON: ") + error.what(),
                      "$");
  }
}

/// The schema that the answer to `request` must fit, or nothing if that may be any text.
std::optional<json::value> wanted_schema(const ChatRequest& request) {
  if (const json::value* written = request.extra.if_contains("response_format")) {
    if (!text_of(member(written, "type")).starts_with("json_")) return std::nullopt;
    const json::value* schema = member(member(written, "json_schema"), "schema");
    return schema != nullptr ? *schema : json::value(true);
  }
  const std::optional<ResponseFormat>& format = request.response_format;
  if (!format || format->type == ResponseFormat::text) return std::nullopt;
  return json::value(format->schema);
}

void check_first_choice(const ChatCompletion& completion, const json::value& schema) {
  if (!completion.tool_calls().empty()) return values::check_ending(completion);
  const std::string flaw = values::misfit(json_in(completion), schema);
  if (!flaw.empty())
    throw OutputError(OutputError::mismatch, "the answer does not fit its schema: " + flaw);
}

}  // namespace

void values::check_ending(const ChatCompletion& completion) {
  if (!completion.refusal().empty()) {
    throw OutputError(OutputError::refused,
                      "the model refused: " + std::string(completion.refusal()));
  }
  const FinishReason reason = read_finish_reason(completion.finish_reason().name());
  check_finish_reason(reason.name(), true);
  if (reason == FinishReason::content_filter) {
    throw OutputError(OutputError::refused, "a content filter stopped the answer");
  }
  if (reason == FinishReason::length) {
    throw OutputError(OutputError::cut_off, "the answer was cut off; raise the token limit");
  }
  if (reason.name() == "schema_enforcement_failed") {
    throw OutputError(OutputError::mismatch,
                      "the provider could not make the answer fit its schema", "$");
  }
  if (ended_early(reason)) {
    throw OutputError(OutputError::cut_off,
                      "the answer ended early: " + std::string(reason.name()));
  }
}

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

std::string unwrapped_json(std::string_view text) { return values::unwrapped_json(text); }

void check_answer(const ChatCompletion& answer, const ChatRequest& request) {
  const std::optional<json::value> schema = wanted_schema(request);
  if (!schema) return;
  for (std::size_t i = 0; i < std::max<std::size_t>(answer.choices.size(), 1); ++i) {
    ChatCompletion alone;
    if (i < answer.choices.size()) alone.choices.push_back(answer.choices[i]);
    try {
      check_first_choice(alone, *schema);
    } catch (const OutputError& error) {
      const std::string which =
          answer.choices.size() > 1 ? "choice " + std::to_string(i) + ": " : "";
      throw OutputError(OutputError(error.reason(), which + error.what()), answer);
    }
  }
}

}  // namespace cochat
