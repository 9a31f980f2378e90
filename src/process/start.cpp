#include "process/start.hpp"

#include <cochat/error.hpp>
#include <filesystem>
#include <sstream>
#include <stdexcept>

#include "platform/path.hpp"

namespace cochat::process {
namespace {

std::filesystem::path find_program(const platform::Command& command) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const fs::path cwd = path_of(command.cwd);
  const fs::path name = path_of(command.program);
  if (!cwd.empty() && !fs::is_directory(cwd, ignored))
    throw std::runtime_error("its cwd " + command.cwd + " is no folder");
  const bool is_path = name.has_parent_path();
  if (is_path) {
    const fs::path file = platform::runnable_at(cwd / name).value_or(cwd / name);
    if (fs::is_regular_file(file, ignored)) return full_path(file);
  }
  const auto path = command.variables.find("PATH");
  std::istringstream folders(path != command.variables.end() ? path->second
                                                             : platform::default_path);
  for (std::string folder; !is_path && std::getline(folders, folder, platform::path_separator);) {
    if (folder.empty()) continue;
    if (const auto file = platform::runnable_at(cwd / path_of(folder) / name))
      return full_path(*file);
  }
  std::string cause = is_path ? "there is no such file" : "it is not in PATH";
  if (command.program.find(' ') != std::string::npos)
    cause += "; there is no shell, so put arguments in args";
  if (command.program.starts_with('~')) cause += "; there is no shell, so write ${userHome} for ~";
  throw std::runtime_error(cause);
}

}  // namespace

std::unique_ptr<platform::Child> start(const asio::any_io_executor& executor,
                                       const platform::Command& command) try {
  return std::make_unique<platform::Child>(executor, find_program(command), command);
} catch (const std::runtime_error& cause) {
  ErrorDetails details;
  details.retryable = details.was_sent = false;
  throw Error(ErrorKind::connection, "cannot run \"" + command.program + "\": " + cause.what(),
              details);
}

}  // namespace cochat::process
