#include <cochat/dry_run.hpp>
#include <utility>

namespace cochat {

DryRunReply::DryRunReply(std::string_view words) { text(words); }

DryRunReply& DryRunReply::text(std::string_view words) {
  if (!words.empty()) steps_.emplace_back(Words{Words::content, std::string(words)});
  return *this;
}

DryRunReply& DryRunReply::reasoning(std::string_view words) {
  if (!words.empty()) steps_.emplace_back(Words{Words::reasoning, std::string(words)});
  return *this;
}

DryRunReply& DryRunReply::refusal(std::string_view words) {
  if (!words.empty()) steps_.emplace_back(Words{Words::refusal, std::string(words)});
  return *this;
}

DryRunReply& DryRunReply::tool_call(std::string_view name, std::string_view arguments) {
  steps_.emplace_back(Words{Words::tool_name, std::string(name), tool_calls_});
  if (!arguments.empty()) {
    steps_.emplace_back(Words{Words::arguments, std::string(arguments), tool_calls_});
  }
  ++tool_calls_;
  return *this;
}

DryRunReply& DryRunReply::chunk(ChatChunk chunk) {
  steps_.emplace_back(std::move(chunk));
  return *this;
}

DryRunReply& DryRunReply::delay(std::chrono::milliseconds time) {
  steps_.emplace_back(time);
  return *this;
}

DryRunReply& DryRunReply::hold(DryRunGate gate) {
  steps_.emplace_back(std::move(gate));
  return *this;
}

DryRunReply& DryRunReply::fail(Error error) {
  steps_.emplace_back(std::move(error));
  return *this;
}

DryRunReply& DryRunReply::finish(FinishReason reason) {
  finish_ = std::move(reason);
  return *this;
}

}  // namespace cochat
