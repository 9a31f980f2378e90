#include <cochat/dry_run.hpp>
#include <utility>

#include "backends/dry_run/words.hpp"

namespace cochat {

DryRunReply& DryRunReply::text(std::string_view words) {
  while (!words.empty()) steps_.emplace_back(ChoiceDelta().set_content(dry_run::take_token(words)));
  return *this;
}

DryRunReply& DryRunReply::reasoning(std::string_view words) {
  while (!words.empty()) {
    steps_.emplace_back(ChoiceDelta().set_reasoning(dry_run::take_token(words)));
  }
  return *this;
}

DryRunReply& DryRunReply::refusal(std::string_view words) {
  while (!words.empty()) steps_.emplace_back(ChoiceDelta().set_refusal(dry_run::take_token(words)));
  return *this;
}

DryRunReply& DryRunReply::tool_call(std::string_view name, std::string_view arguments) {
  const auto add = [&, index = tool_calls_++](std::string_view more_name, std::string_view more) {
    const ToolCallDelta piece(index, "", std::string(more_name), std::string(more));
    steps_.emplace_back(ChoiceDelta().set_tool_calls({piece}));
  };
  add(name, "");
  while (!arguments.empty()) add("", dry_run::take_token(arguments));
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
