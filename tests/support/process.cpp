#include "support/process.hpp"

#include <stdexcept>

#include "support/files.hpp"

namespace cochat::test {

platform::Environment changed_environment(const Environment& changes) {
  platform::Environment all = platform::own_environment();
  for (const auto& [name, value] : changes) {
    all.erase(name);
    if (!value.empty()) all[name] = value;
  }
  return all;
}

std::string Process::wait_for(const std::string& stream, std::string_view text) {
  while (stream.find(text) == std::string::npos) {
    if (!transfer()) {
      throw std::runtime_error("the program ended without writing \"" + std::string(text) +
                               "\":\n" + result_.out + result_.err);
    }
  }
  return stream;
}

Finished run_program(const std::vector<std::string>& command, const Environment& environment,
                     std::string_view input) {
  return Process(command, environment, !input.empty()).finish(input);
}

Finished run_example(std::vector<std::string> command, const Environment& environment) {
  command[0] = program_path(command[0]);
  Finished example = run_program(command, environment);
  if (is_windows) {
    std::erase(example.out, '\r');
    std::erase(example.err, '\r');
  }
  return example;
}

Finished run_cochat(std::vector<std::string> arguments, const Environment& environment,
                    std::string_view input) {
  arguments.insert(arguments.begin(), program_path("cochat"));
  return run_program(arguments, environment, input);
}

}  // namespace cochat::test
