#pragma once

#include <string>
#include <vector>

#include "support/files.hpp"
#include "support/process.hpp"

namespace cochat::test {

/// A program that has printed "listening on URL" as its first line.
class Listening : public Process {
 public:
  explicit Listening(const std::vector<std::string>& command, const Environment& environment = {})
      : Process(command, environment), first_line_(wait_for_out("\n")) {}

  /// `cochat relay` or `cochat mock`, with these arguments, on a free port.
  static Listening cochat(std::vector<std::string> arguments, const Environment& environment = {}) {
    arguments.insert(arguments.begin(), program_path("cochat"));
    arguments.insert(arguments.end(), {"--listen", "127.0.0.1:0"});
    return Listening(arguments, environment);
  }

  std::string url() const {
    const std::size_t start = first_line_.find("http://");
    return first_line_.substr(start, first_line_.find_first_of("\r\n") - start);
  }
  unsigned short port() const {
    return static_cast<unsigned short>(std::stoi(url().substr(url().rfind(':') + 1)));
  }

 private:
  std::string first_line_;
};

}  // namespace cochat::test
