#include "platform/child.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "platform/file.hpp"

// Boost.Process would call `notify_fork`, which Asio forbids while another thread uses the context.

namespace cochat::platform {
namespace {

void check_call(int error) {
  if (error != 0) throw std::runtime_error(std::generic_category().message(error));
}

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

struct PipeEnds {
  PipeEnds() {
    std::array<int, 2> made{};
#ifdef __APPLE__
    check_call(::pipe(made.data()) == 0 ? 0 : errno);
    for (const int end : made) ::fcntl(end, F_SETFD, FD_CLOEXEC);
#else
    check_call(::pipe2(made.data(), O_CLOEXEC) == 0 ? 0 : errno);
#endif
    ends = {OwnFile(made[0]), OwnFile(made[1])};
  }

  int at(std::size_t end) const { return static_cast<int>(ends.at(end).get()); }

  /// Gives one end to `ours`, and returns the other.
  template <class Pipe>
  int connect(Pipe& ours, std::size_t our_end) {
    ours.assign(at(our_end));
    ends.at(our_end).release();
    return at(1 - our_end);
  }

  std::array<OwnFile, 2> ends;  // For reading and for writing.
};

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

  /// Keeps all but the standard streams from the child.
  void close_other_files() {
#ifdef __APPLE__
    flags |= POSIX_SPAWN_CLOEXEC_DEFAULT;
#else
    check_call(posix_spawn_file_actions_addclosefrom_np(&actions, 3));
#endif
  }

  posix_spawn_file_actions_t actions{};
  posix_spawnattr_t attributes{};
  // A session of its own keeps the child from Ctrl-C, and from the terminal on which a person
  // approves its calls.
  short flags = POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK;
};

pid_t spawn(const std::string& program, const Command& command, const std::array<int, 3>& streams) {
  std::vector<std::string> words = command.args;
  words.insert(words.begin(), program);
  std::vector<std::string> assignments;
  for (const auto& [name, value] : command.variables)
    assignments.emplace_back(name).append("=").append(value);

  SpawnSettings settings;
  for (int i = 0; i < 3; ++i)
    check_call(posix_spawn_file_actions_adddup2(&settings.actions, streams.at(i), i));
  settings.close_other_files();
  if (!command.cwd.empty())
    check_call(posix_spawn_file_actions_addchdir_np(&settings.actions, command.cwd.c_str()));
  sigset_t signals;
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&settings.attributes, &signals);
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&settings.attributes, &signals);
  posix_spawnattr_setflags(&settings.attributes, settings.flags);
  pid_t id = 0;
  const int error = posix_spawn(&id, program.c_str(), &settings.actions, &settings.attributes,
                                pointers_to(words).data(), pointers_to(assignments).data());
  if (error == ENOENT) {
    throw std::runtime_error(
        "its interpreter is missing; check its first line, and that it has no CRLF");
  }
  check_call(error);
  return id;
}

}  // namespace

struct Child::Group {
  PipeEnds input;  // With a reader left here, no write raises SIGPIPE.
  pid_t id = 0;
  bool was_killed = false;

#ifdef __linux__
  /// Has Linux kill the group when one end of an unused pipe is closed, as it is however this
  /// process ends, even by SIGKILL. That needs no number, which may be another group's by then.
  void end_with_this_process() const {
    for (const int end : {lifeline.at(0), lifeline.at(1)}) {
      ::fcntl(end, F_SETOWN, -id);
      ::fcntl(end, F_SETSIG, SIGKILL);
      ::fcntl(end, F_SETFL, O_ASYNC);
    }
  }

  PipeEnds lifeline;
#else
  void end_with_this_process() const {}  // Other systems have no way.
#endif
};

const char path_separator = ':';
const char* const default_path = "/usr/local/bin:/usr/bin:/bin";

Command in_shell(std::string line) {
  return {"/bin/sh", {"-c", std::move(line)}, own_environment()};
}

std::span<const char* const> basic_variables() noexcept {
  static constexpr std::array names{"HOME",  "LANG", "LOGNAME", "PATH",
                                    "SHELL", "TERM", "TMPDIR",  "USER"};
  return names;
}

std::optional<std::filesystem::path> runnable_at(const std::filesystem::path& path) {
  std::error_code missing;
  if (is_regular_file(path, missing) && ::access(path.c_str(), X_OK) == 0) return path;
  return std::nullopt;
}

Child::Child(const boost::asio::any_io_executor& executor, const std::filesystem::path& program,
             const Command& command)
    : input(executor), output(executor), errors(executor), group_(std::make_unique<Group>()) {
  std::array<PipeEnds, 2> written;
  group_->id = spawn(program, command,
                     {group_->input.connect(input, 1), written[0].connect(output, 0),
                      written[1].connect(errors, 0)});
  group_->end_with_this_process();
}

Child::~Child() {
  if (ending()) return;  // The group's number may be free.
  kill();
  while (group_->was_killed && ::waitpid(group_->id, nullptr, 0) < 0 && errno == EINTR) {
  }
}

const std::optional<std::string>& Child::ending() {
  int status = 0;
  const pid_t ended = ending_ ? 0 : ::waitpid(group_->id, &status, WNOHANG);
  if (ended < 0) {
    ending_ = "exited";  // The program reaps its children by itself.
  } else if (ended > 0) {
    has_failed_ = status != 0;
    ending_ = WIFEXITED(status) ? "exited with status " + std::to_string(WEXITSTATUS(status))
                                : "was ended by signal " + std::to_string(WTERMSIG(status));
  }
  return ending_;
}

bool Child::is_gone() { return ending() && (group_->was_killed || ::kill(-group_->id, 0) != 0); }

void Child::terminate() noexcept { ::kill(-group_->id, SIGTERM); }

void Child::kill() noexcept { group_->was_killed = ::kill(-group_->id, SIGKILL) == 0; }

bool has_bytes(boost::asio::readable_pipe& pipe) noexcept {
  int count = 0;
  return ::ioctl(pipe.native_handle(), FIONREAD, &count) == 0 && count > 0;
}

}  // namespace cochat::platform
