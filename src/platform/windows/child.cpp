#include "platform/child.hpp"

#include <array>
#include <stdexcept>
#include <utility>

#include "platform/random.hpp"
#include "platform/windows/api.hpp"
#include "platform/windows/command_line.hpp"

namespace cochat::platform {
namespace {

void check_call(bool succeeded) {
  if (!succeeded) throw std::runtime_error(last_error().message());
}

OwnHandle owned(HANDLE handle) {
  check_call(handle != nullptr && handle != INVALID_HANDLE_VALUE);
  return OwnHandle(handle);
}

/// Gives `ours` one end of a new pipe, and returns the other. Only a named pipe can be
/// asynchronous, and `asio::connect_pipe()` would make the child's end so too, which its reads do
/// not expect.
template <class Pipe>
OwnHandle connect(Pipe& ours, bool is_written) {
  const std::wstring name = L"\\\\.\\pipe\\cochat-" + std::to_wstring(random_bits());
  const DWORD direction = is_written ? PIPE_ACCESS_OUTBOUND : PIPE_ACCESS_INBOUND;
  OwnHandle our_end = owned(CreateNamedPipeW(
      name.c_str(), direction | FILE_FLAG_OVERLAPPED | FILE_FLAG_FIRST_PIPE_INSTANCE,
      PIPE_REJECT_REMOTE_CLIENTS, 1, 65536, 65536, 0, nullptr));
  SECURITY_ATTRIBUTES inherited{sizeof inherited, nullptr, TRUE};
  // Node.js and others ask for the state of their pipes, and set it.
  const DWORD access =
      is_written ? GENERIC_READ | FILE_WRITE_ATTRIBUTES : GENERIC_WRITE | FILE_READ_ATTRIBUTES;
  OwnHandle their_end =
      owned(CreateFileW(name.c_str(), access, 0, &inherited, OPEN_EXISTING, 0, nullptr));
  ours.assign(our_end.get());
  (void)our_end.release();
  return their_end;
}

/// Its processes are killed when its handle is closed, as it is however this process ends.
OwnHandle make_job() {
  OwnHandle job = owned(CreateJobObjectW(nullptr, nullptr));
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
  limits.BasicLimitInformation.LimitFlags =
      JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
  check_call(SetInformationJobObject(job.get(), JobObjectExtendedLimitInformation, &limits,
                                     sizeof limits) != 0);
  return job;
}

/// The child inherits only `streams`. A hidden console of its own keeps it from Ctrl-C, and from
/// the one on which a person approves its calls.
OwnHandle spawn(CommandLine command, const std::wstring& cwd, std::array<HANDLE, 3> streams,
                HANDLE job) {
  SIZE_T size = 0;
  InitializeProcThreadAttributeList(nullptr, 2, 0, &size);
  std::vector<char> room(size);
  STARTUPINFOEXW start{};
  start.lpAttributeList = reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(room.data());
  check_call(InitializeProcThreadAttributeList(start.lpAttributeList, 2, 0, &size) != 0);
  const std::unique_ptr<_PROC_THREAD_ATTRIBUTE_LIST, decltype(&DeleteProcThreadAttributeList)> list(
      start.lpAttributeList, DeleteProcThreadAttributeList);
  constexpr DWORD_PTR job_list = 0x2000D;  // PROC_THREAD_ATTRIBUTE_JOB_LIST, which MinGW lacks.
  check_call(UpdateProcThreadAttribute(list.get(), 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST, &streams,
                                       sizeof streams, nullptr, nullptr) != 0 &&
             UpdateProcThreadAttribute(list.get(), 0, job_list, static_cast<void*>(&job),
                                       sizeof job, nullptr, nullptr) != 0);
  start.StartupInfo.cb = sizeof start;
  start.StartupInfo.dwFlags = STARTF_USESTDHANDLES;
  start.StartupInfo.hStdInput = streams[0];
  start.StartupInfo.hStdOutput = streams[1];
  start.StartupInfo.hStdError = streams[2];
  PROCESS_INFORMATION started{};
  constexpr DWORD flags =
      CREATE_NO_WINDOW | CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT;
  check_call(CreateProcessW(command.program.c_str(), command.line.data(), nullptr, nullptr, TRUE,
                            flags, command.variables.data(), cwd.empty() ? nullptr : cwd.c_str(),
                            &start.StartupInfo, &started) != 0);
  CloseHandle(started.hThread);
  return OwnHandle(started.hProcess);
}

}  // namespace

struct Child::Group {
  OwnHandle job = make_job();
  OwnHandle process;
};

const char path_separator = ';';
const char* const default_path = "";

Command in_shell(std::string line) {
  return {narrow(shell_path()), {std::move(line)}, own_environment(), "", true};
}

std::span<const char* const> basic_variables() noexcept {
  static constexpr std::array names{
      "APPDATA", "COMSPEC", "HOMEDRIVE",    "HOMEPATH",    "LOCALAPPDATA",
      "PATH",    "PATHEXT", "PROGRAMFILES", "SYSTEMDRIVE", "SYSTEMROOT",
      "TEMP",    "TMP",     "USERNAME",     "USERPROFILE", "PROCESSOR_ARCHITECTURE",
      "WINDIR"};
  return names;
}

std::optional<std::filesystem::path> runnable_at(const std::filesystem::path& path) {
  // Beside npx.cmd stands a script for another shell, with no ending.
  for (const wchar_t* ending : {L".com", L".exe", L".bat", L".cmd"}) {
    std::filesystem::path file = path;
    if (_wcsicmp(path.extension().c_str(), ending) != 0) file += ending;
    const DWORD attributes = GetFileAttributesW(file.c_str());
    if (attributes != INVALID_FILE_ATTRIBUTES && (attributes & FILE_ATTRIBUTE_DIRECTORY) == 0)
      return file;
  }
  return std::nullopt;
}

Child::Child(const boost::asio::any_io_executor& executor, const std::filesystem::path& program,
             const Command& command)
    : input(executor), output(executor), errors(executor), group_(std::make_unique<Group>()) {
  const std::array theirs{connect(input, true), connect(output, false), connect(errors, false)};
  group_->process = spawn(CommandLine(program, command), widen(command.cwd),
                          {theirs[0].get(), theirs[1].get(), theirs[2].get()}, group_->job.get());
}

Child::~Child() {
  kill();
  WaitForSingleObject(group_->process.get(), 5000);  // Until then it holds its files.
}

const std::optional<std::string>& Child::ending() {
  if (ending_ || WaitForSingleObject(group_->process.get(), 0) != WAIT_OBJECT_0) return ending_;
  DWORD status = 1;
  GetExitCodeProcess(group_->process.get(), &status);
  has_failed_ = status != 0;
  return ending_ = "exited with status " + std::to_string(status);
}

bool Child::is_gone() {
  JOBOBJECT_BASIC_ACCOUNTING_INFORMATION counts{};
  QueryInformationJobObject(group_->job.get(), JobObjectBasicAccountingInformation, &counts,
                            sizeof counts, nullptr);
  return ending() && counts.ActiveProcesses == 0;
}

void Child::terminate() noexcept { kill(); }

void Child::kill() noexcept { TerminateJobObject(group_->job.get(), 1); }

bool has_bytes(boost::asio::readable_pipe& pipe) noexcept {
  return waiting_in(pipe.native_handle()).value_or(0) > 0;
}

}  // namespace cochat::platform
