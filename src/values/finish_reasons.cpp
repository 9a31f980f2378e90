#include "values/finish_reasons.hpp"

#include <string>

#include "base/text.hpp"

namespace cochat::values {
namespace {

constexpr std::string_view full_context_reason = "model_context_window_exceeded";

/// The server works, and the model could not write an answer to this prompt.
bool is_botched(std::string_view reason) noexcept {
  return is_one_of_in_any_case(
      reason, {"malformed_function_call", "malformed_tool_use", "malformed_model_output",
               "unexpected_tool_call", "too_many_tool_calls"});
}

int rank_of(const FinishReason& reason) noexcept {
  if (reason == FinishReason::none) return 0;
  const FinishClass kind = finish_class(reason.name());
  if (kind == FinishClass::ordinary) return 1;
  return kind == FinishClass::failed ? 3 : 2;
}

}  // namespace

// Gateways pass on the words of Anthropic, Gemini, Bedrock, Mistral, Zhipu, DeepSeek and vLLM.
FinishClass finish_class(std::string_view reason) noexcept {
  if (reason.empty() || reason == "stop") return FinishClass::ordinary;
  const auto is = [&](Names names) { return is_one_of_in_any_case(reason, names); };
  if (is({"length", "max_tokens", "max_output_tokens", "max_completion_tokens", "model_length",
          "max_length", "context_length", "token_limit", "continuation", full_context_reason})) {
    return FinishClass::cut;
  }
  if (is({"content_filter", "content_filtered", "safety", "sensitive", "recitation",
          "prohibited_content", "blocklist", "spii", "image_safety", "image_prohibited_content",
          "image_recitation", "model_armor", "guardrail_intervened", "refusal", "error_toxic"})) {
    return FinishClass::filtered;
  }
  if (is({"error", "abort", "aborted", "network_error", "insufficient_system_resource"}) ||
      is_botched(reason)) {
    return FinishClass::failed;
  }
  if (is({"incomplete", "max_messages", "max_tool_calls", "steered", "reasoning_deadline_exceeded",
          "pause_turn", "compaction", "server_timeout", "schema_enforcement_failed", empty_reason,
          pending_reason, "language", "no_image", "image_other", "malformed_response",
          "missing_thought_signature"}) ||
      reason == "OTHER") {
    return FinishClass::unfinished;
  }
  return FinishClass::ordinary;
}

FinishReason read_finish_reason(std::string_view reason) {
  if (reason.empty()) return FinishReason::none;
  const FinishClass kind = finish_class(reason);
  if (kind == FinishClass::cut) return FinishReason::length;
  if (kind == FinishClass::filtered) return FinishReason::content_filter;
  return FinishReason(reason);
}

std::string_view as_early_end(std::string_view reason) noexcept {
  return finish_class(reason) == FinishClass::ordinary ? "incomplete" : reason;
}

std::optional<Error> finish_error(std::string_view reason, bool has_output) {
  const bool is_full = !has_output && equal_in_any_case(reason, full_context_reason);
  if (!is_full && finish_class(reason) != FinishClass::failed) return std::nullopt;
  ErrorDetails details;
  if (is_botched(reason)) details.fault = Fault::request;
  return Error(is_full ? ErrorKind::context_length : ErrorKind::server,
               "the server ended the answer with the finish reason \"" + std::string(reason) + '"',
               details);
}

void take_reason(FinishReason& held, const FinishReason& later) {
  if (later == FinishReason::none) return;
  if (held == FinishReason::tool_calls && later == FinishReason::stop) return;
  if (rank_of(later) >= rank_of(held)) held = later;
}

}  // namespace cochat::values

bool cochat::ended_early(const FinishReason& reason) noexcept {
  return values::finish_class(reason.name()) != values::FinishClass::ordinary;
}
