#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cochat::test {

/// A program on a pseudo-terminal of its own. It is killed if it outlives this object.
class PseudoTerminal {
 public:
  explicit PseudoTerminal(std::vector<std::string> command);
  PseudoTerminal(const PseudoTerminal&) = delete;
  PseudoTerminal& operator=(const PseudoTerminal&) = delete;
  ~PseudoTerminal();

  /// Presses keys once the program waits for them, as a person would.
  void type(std::string_view keys) const;
  /// Reads up to and including `text`, and returns that. Throws if the program ends first.
  std::string expect(std::string_view text);
  /// Waits for the program's exit status.
  int wait();

 private:
  bool read_more();

  int id_ = 0;
  int master_ = -1;
  std::string unread_;
};

}  // namespace cochat::test
