#pragma once

#include <cochat/chunk.hpp>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "wire/reply/custom_input.hpp"

namespace cochat::wire {

/// A tool as its caller knows it, if the server got it as a function of another name or form.
struct OwnTool {
  enum Kind { function, custom, search };

  std::string name;
  std::string space = {};  ///< Its namespace.
  Kind kind = function;

  bool operator==(const OwnTool&) const = default;
};

/// By the names that were sent.
using OwnTools = std::map<std::string, OwnTool, std::less<>>;

/// Turns the calls of those functions back into calls of the caller's tools.
class CallRestorer {
 public:
  /// `tools` must outlive it.
  explicit CallRestorer(const OwnTools& tools) noexcept : tools_(&tools) {}

  /// The pieces to give out for `pieces`. With `is_last`, nothing is held back.
  std::vector<ToolCallDelta> restore(std::span<const ToolCallDelta> pieces, bool is_last);
  /// The provider has taken back its latest call.
  void forget_last();
  /// Throws if the input of a custom call, as it was given out, is not all that the model meant.
  void check_inputs() const;
  std::size_t held_bytes() const noexcept;

 private:
  struct Call {
    // What has come, while it is not known whose call it is.
    std::string name;
    std::string arguments;
    bool is_known = false;
    std::optional<CustomInput> input;
  };

  void restore(Call& call, ToolCallDelta& piece, bool has_whole_name, bool is_last) const;
  void name(Call& call, ToolCallDelta& piece) const;

  const OwnTools* tools_;
  std::map<int, Call> calls_;
};

}  // namespace cochat::wire
