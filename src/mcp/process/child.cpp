#include "mcp/process/child.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cochat/error.hpp>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <sstream>
#include <system_error>

// Boost.Process would call `notify_fork`, which Asio forbids while another thread uses the context.

namespace cochat::mcp {
namespace {

using Environment = std::map<std::string, std::string>;

Error cannot_run(const ServerConfig& config, const std::string& cause) {
  ErrorDetails details;
  details.retryable = details.was_sent = false;
  return {ErrorKind::connection, "cannot run \"" + config.command + "\": " + cause, details};
}

void check_call(int error, const ServerConfig& config) {
  if (error != 0) throw cannot_run(config, std::generic_category().message(error));
}

/// Only these are passed on, so that no provider's key is.
Environment environment_of(const ServerConfig& config) {
  Environment variables = config.env;
  for (const char* name : {"HOME", "LANG", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "USER"}) {
    if (const char* value = std::getenv(name)) variables.emplace(name, value);
  }
  return variables;
}

/// `posix_spawnp` would search this process's `PATH`.
std::string find_program(const ServerConfig& config, const Environment& variables) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  if (!config.cwd.empty() && !fs::is_directory(config.cwd, ignored))
    throw cannot_run(config, "its cwd " + config.cwd + " is no folder");
  const auto is_file = [&](const fs::path& path) {
    return fs::is_regular_file(config.cwd / path, ignored);
  };
  const bool is_path = config.command.find('/') != std::string::npos;
  if (is_path && is_file(config.command)) return config.command;
  const auto path = variables.find("PATH");
  std::istringstream folders(path != variables.end() ? path->second
                                                     : "/usr/local/bin:/usr/bin:/bin");
  for (std::string folder; !is_path && std::getline(folders, folder, ':');) {
    const fs::path program = fs::path(folder) / config.command;
    if (!folder.empty() && is_file(program) && access((config.cwd / program).c_str(), X_OK) == 0)
      return program;
  }
  std::string cause = is_path ? "there is no such file" : "it is not in PATH";
  if (config.command.find(' ') != std::string::npos)
    cause += "; there is no shell, so put arguments in args";
  if (config.command.starts_with('~')) cause += "; there is no shell, so write ${userHome} for ~";
  throw cannot_run(config, cause);
}

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

/// The ends for reading and for writing.
std::array<int, 2> make_pipe(const ServerConfig& config) {
  std::array<int, 2> ends{};
  check_call(pipe2(ends.data(), O_CLOEXEC) == 0 ? 0 : errno, config);
  return ends;
}

struct SpawnSettings {
  SpawnSettings() {
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
  }
  SpawnSettings(const SpawnSettings&) = delete;
  SpawnSettings& operator=(const SpawnSettings&) = delete;
  ~SpawnSettings() {
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
  }

  posix_spawn_file_actions_t actions{};
  posix_spawnattr_t attributes{};
};

/// A session of its own keeps the child from Ctrl-C, and from the terminal on which a person
/// approves its calls.
pid_t spawn(const ServerConfig& config, const std::array<int, 3>& streams) {
  const Environment variables = environment_of(config);
  const std::string program = find_program(config, variables);
  std::vector<std::string> words = config.args;
  words.insert(words.begin(), program);
  std::vector<std::string> assignments;
  for (const auto& [name, value] : variables)
    assignments.emplace_back(name).append("=").append(value);

  SpawnSettings settings;
  for (int i = 0; i < 3; ++i)
    check_call(posix_spawn_file_actions_adddup2(&settings.actions, streams.at(i), i), config);
  check_call(posix_spawn_file_actions_addclosefrom_np(&settings.actions, 3), config);
  if (!config.cwd.empty())
    check_call(posix_spawn_file_actions_addchdir_np(&settings.actions, config.cwd.c_str()), config);
  sigset_t signals;
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&settings.attributes, &signals);
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&settings.attributes, &signals);
  posix_spawnattr_setflags(&settings.attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
  pid_t id = 0;
  const int error = posix_spawn(&id, program.c_str(), &settings.actions, &settings.attributes,
                                pointers_to(words).data(), pointers_to(assignments).data());
  if (error == ENOENT)
    throw cannot_run(config,
                     "its interpreter is missing; check its first line, and that it has no CRLF");
  check_call(error, config);
  return id;
}

/// Has Linux kill the group when the pipe's other end is closed, as it is however this process
/// ends, even by SIGKILL.
void kill_on_hangup(int end, pid_t group) {
  fcntl(end, F_SETOWN, -group);
  fcntl(end, F_SETSIG, SIGKILL);
  fcntl(end, F_SETFL, O_ASYNC);
}

}  // namespace

Child::Child(const asio::any_io_executor& executor, const ServerConfig& config)
    : input(executor), output(executor), errors(executor) {
  const auto connect = [&](Pipe& ours, std::size_t our_end, std::vector<OpenFile>& theirs) {
    const std::array<int, 2> ends = make_pipe(config);
    theirs.emplace_back(ends.at(1 - our_end), "a pipe");
    ours.assign(ends.at(our_end));
    return ends.at(1 - our_end);
  };
  // With a reader left here, no write raises SIGPIPE. The ends that the child writes must close.
  std::vector<OpenFile> handed_over;
  const std::array<int, 3> streams{connect(input, 1, held_), connect(output, 0, handed_over),
                                   connect(errors, 0, handed_over)};
  input.non_blocking(true);
  const std::array<int, 2> lifeline = make_pipe(config);
  for (const int end : lifeline) held_.emplace_back(end, "a pipe");
  id_ = spawn(config, streams);
  for (const int end : lifeline) kill_on_hangup(end, id_);
}

Child::~Child() {
  if (ending()) return;  // The lifeline takes the rest of the group, whose number may be free.
  kill();
  while (was_killed_ && waitpid(id_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

const std::optional<std::string>& Child::ending() {
  int status = 0;
  const pid_t ended = ending_ ? 0 : waitpid(id_, &status, WNOHANG);
  if (ended < 0) {
    ending_ = "exited";  // The program reaps its children by itself.
  } else if (ended > 0) {
    ending_ = WIFEXITED(status) ? "exited with status " + std::to_string(WEXITSTATUS(status))
                                : "was ended by signal " + std::to_string(WTERMSIG(status));
  }
  return ending_;
}

bool Child::is_gone() { return ending() && (was_killed_ || ::kill(-id_, 0) != 0); }

void Child::terminate() const noexcept { ::kill(-id_, SIGTERM); }

void Child::kill() noexcept { was_killed_ = ::kill(-id_, SIGKILL) == 0; }

}  // namespace cochat::mcp
