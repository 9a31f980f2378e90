#pragma once

#include <cochat/chunk.hpp>
#include <cochat/limits.hpp>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "wire/chat/argument_joiner.hpp"

namespace cochat::wire::chat {

/// Decides which call of one choice each piece of a tool call belongs to. Servers count from 0,
/// from 1, always say 0 (Gemini, Ollama), say -1 (Bedrock), count the pieces or say nothing.
class ToolCallAssembler {
 public:
  /// Appends `piece` to `out` with its dense index, less what it only repeats or must wait.
  /// `is_whole` is for a call in a whole message, which never continues another.
  void place(std::optional<std::int64_t> wire_index, bool is_whole, ToolCallDelta&& piece,
             const Limits& limits, std::vector<ToolCallDelta>& out);
  /// The pieces that had to wait for the end.
  std::vector<ToolCallDelta> finish(const Limits& limits);
  /// Whether any call's arguments have begun and not ended.
  bool is_open() const noexcept;

  bool ends_without_arguments() const noexcept {
    return !calls_.empty() && calls_.back().arguments.is_empty();
  }
  /// Whether `finish()` has anything to give.
  bool is_holding() const noexcept { return held_bytes_ > 0; }
  std::size_t held_bytes() const noexcept { return held_bytes_ + label_bytes_; }

 private:
  struct Call {
    std::optional<std::int64_t> wire_index;
    std::string id;
    std::string name;
    ArgumentJoiner arguments;
    bool began_bare = false;  // Its first piece had no arguments, so no placeholder either.
  };

  std::optional<std::size_t> find(std::optional<std::int64_t> wire_index,
                                  const ToolCallDelta& piece) const;
  std::optional<std::size_t> find_unnamed(std::optional<std::size_t> latest,
                                          std::string_view arguments) const;
  void release(std::size_t index, const Limits& limits, std::vector<ToolCallDelta>& out);

  std::vector<Call> calls_;
  std::size_t current_ = 0;
  std::size_t held_bytes_ = 0;   // Of arguments.
  std::size_t label_bytes_ = 0;  // Of ids and names.
};

}  // namespace cochat::wire::chat
