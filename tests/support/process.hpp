#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "platform/environment.hpp"
#include "support/system.hpp"

namespace cochat::test {

/// Variables to set for a child. An empty value removes one.
using Environment = std::map<std::string, std::string>;

/// This process's variables with those changes.
platform::Environment changed_environment(const Environment& changes);

/// How a program ended, and what it wrote.
struct Finished {
  int status = 0;  ///< The exit status, or 128 plus the signal.
  std::string out;
  std::string err;
};

/// A child with pipes for its standard streams. It is killed if it outlives this object or the
/// thread that started it.
class Process {
 public:
  /// Looks `command[0]` up in `PATH`. Without `has_input`, its input has ended before it starts.
  explicit Process(const std::vector<std::string>& command, const Environment& environment = {},
                   bool has_input = true);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  std::int64_t id() const { return id_; }
  /// Waits until standard output or error holds `text`, and returns all of that stream so far.
  /// Throws if the program ends first.
  std::string wait_for_out(std::string_view text) { return wait_for(result_.out, text); }
  std::string wait_for_err(std::string_view text) { return wait_for(result_.err, text); }
  /// On Windows, SIGINT is Ctrl-C and SIGTERM is Ctrl-Break.
  void signal(int number) const;
  /// Gives it `input` and then the end of input, and waits for it to end.
  Finished finish(std::string_view input = "");

 private:
  std::string wait_for(const std::string& stream, std::string_view text);
  /// Moves some bytes each way. False once both outputs have ended.
  bool transfer();

  std::int64_t id_ = 0;
  std::shared_ptr<void> handle_;  // On Windows.
  std::intptr_t in_ = -1;
  std::intptr_t out_ = -1;
  std::intptr_t err_ = -1;
  std::optional<std::string_view> input_;
  Finished result_;
};

/// Runs a program to its end.
Finished run_program(const std::vector<std::string>& command, const Environment& environment = {},
                     std::string_view input = "");
/// Runs one of this build's examples. On Windows they write CRLF, which is given as LF.
Finished run_example(std::vector<std::string> command, const Environment& environment);
/// Runs this build's `cochat` command to its end.
Finished run_cochat(std::vector<std::string> arguments, const Environment& environment = {},
                    std::string_view input = "");

}  // namespace cochat::test
