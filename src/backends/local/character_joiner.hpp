#pragma once

#include <cochat/chunk.hpp>
#include <map>
#include <string>
#include <vector>

#include "base/text.hpp"

namespace cochat::backends {

/// Makes the texts of one choice valid UTF-8, though a model's tokens may end inside a character.
class CharacterJoiner {
 public:
  /// With `is_last`, what is held and never became a character comes out as U+FFFD.
  void mend(ChoiceDelta& delta, bool is_last) {
    const std::string content = take(content_, delta.content(), is_last);
    const std::string reasoning = take(reasoning_, delta.reasoning(), is_last);
    delta.set_refusal(take(refusal_, delta.refusal(), is_last))
        .set_content(content)
        .set_reasoning(reasoning);
    if (delta.tool_calls().empty()) return;
    std::vector<ToolCallDelta> calls(delta.tool_calls().begin(), delta.tool_calls().end());
    for (ToolCallDelta& call : calls)
      call.arguments = take(arguments_[call.index], call.arguments, is_last);
    delta.set_tool_calls(std::move(calls));
  }

 private:
  static std::string take(std::string& held, std::string_view piece, bool is_last) {
    const std::string text = std::exchange(held, {}).append(piece);
    for (std::string_view rest = text; !rest.empty() && !is_last;) {
      const Utf8Sequence next = first_sequence(rest);
      if (!next.is_valid && next.size == rest.size()) held = rest;
      rest.remove_prefix(next.size);
    }
    return valid_utf8(std::string_view(text).substr(0, text.size() - held.size()));
  }

  std::string content_;
  std::string reasoning_;
  std::string refusal_;
  std::map<int, std::string> arguments_;  // By call.
};

}  // namespace cochat::backends
