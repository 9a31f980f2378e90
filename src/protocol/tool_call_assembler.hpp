#pragma once

#include <cochat/chunk.hpp>
#include <cochat/limits.hpp>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cochat::protocol {

/// Decides which call of one choice each piece of a tool call belongs to. Servers count from 0,
/// from 1, always say 0 (Gemini, Ollama), say -1 (Bedrock) or say nothing.
class ToolCallAssembler {
 public:
  /// Gives `piece` its dense index, and takes out an id or a name that it only repeats.
  /// `is_whole` is for a call in a whole message, which never continues another.
  void place(std::optional<std::int64_t> wire_index, bool is_whole, ToolCallDelta& piece,
             const Limits& limits);
  /// Takes note of more arguments for the call that was last placed.
  void continue_arguments(std::string_view arguments) noexcept;

 private:
  struct Call {
    std::optional<std::int64_t> wire_index;
    std::string id;
    std::string name;
    // Enough of a JSON parser to tell when the arguments are whole.
    std::int64_t depth = 0;
    bool has_opened = false;
    bool is_in_string = false;
    bool is_escaped = false;

    bool has_whole_arguments() const noexcept { return has_opened && depth <= 0; }
  };

  std::optional<std::size_t> find(std::optional<std::int64_t> wire_index,
                                  const ToolCallDelta& piece) const;

  std::vector<Call> calls_;
  std::size_t current_ = 0;
};

}  // namespace cochat::protocol
