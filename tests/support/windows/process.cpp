#include "support/process.hpp"

#include <array>
#include <bit>
#include <stdexcept>
#include <thread>
#include <utility>

#include "platform/windows/api.hpp"
#include "platform/windows/command_line.hpp"

namespace cochat::test {
namespace {

using platform::native;
using platform::OwnHandle;
using platform::widen;

/// Returns the end that the child inherits.
OwnHandle open_pipe(std::intptr_t& ours, bool is_written) {
  std::array<HANDLE, 2> ends{};
  if (CreatePipe(&ends[0], &ends[1], nullptr, 65536) == 0) throw std::runtime_error("no pipe");
  ours = reinterpret_cast<std::intptr_t>(ends.at(is_written ? 1 : 0));
  HANDLE theirs = ends.at(is_written ? 0 : 1);
  SetHandleInformation(theirs, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
  return OwnHandle(theirs);
}

void close_pipe(std::intptr_t& pipe) {
  if (pipe >= 0) platform::close_file(std::exchange(pipe, -1));
}

/// Returns whether anything has happened.
bool read_pipe(std::intptr_t& pipe, std::string& into) {
  DWORD size = 0;
  if (pipe < 0) return false;
  if (PeekNamedPipe(native(pipe), nullptr, 0, nullptr, &size, nullptr) == 0) close_pipe(pipe);
  if (size == 0) return pipe < 0;
  std::string bytes(size, '\0');
  into.append(bytes, 0, platform::read_file(pipe, bytes, std::nullopt).value_or(0));
  return true;
}

/// Its processes end with this one.
HANDLE job_for_children() {
  static HANDLE job = CreateJobObjectW(nullptr, nullptr);
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
  limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
  SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits);
  return job;
}

}  // namespace

Process::Process(const std::vector<std::string>& command, const Environment& environment,
                 bool has_input) {
  platform::CommandLine line(
      widen(command[0]),
      {command[0], {command.begin() + 1, command.end()}, changed_environment(environment)});
  const std::array theirs{open_pipe(in_, true), open_pipe(out_, false), open_pipe(err_, false)};
  if (!has_input) close_pipe(in_);
  STARTUPINFOW start{};
  start.cb = sizeof start;
  start.dwFlags = STARTF_USESTDHANDLES;
  start.hStdInput = theirs[0].get();
  start.hStdOutput = theirs[1].get();
  start.hStdError = theirs[2].get();
  PROCESS_INFORMATION started{};
  if (CreateProcessW(line.program.c_str(), line.line.data(), nullptr, nullptr, TRUE,
                     CREATE_NO_WINDOW | CREATE_UNICODE_ENVIRONMENT, line.variables.data(), nullptr,
                     &start, &started) == 0)
    throw std::system_error(platform::last_error(), "cannot run " + command[0]);
  CloseHandle(started.hThread);
  AssignProcessToJobObject(job_for_children(), started.hProcess);
  id_ = started.dwProcessId;
  handle_ = std::shared_ptr<void>(OwnHandle(started.hProcess));
}

Process::~Process() {
  signal(SIGKILL);
  WaitForSingleObject(handle_.get(), INFINITE);
  for (std::intptr_t* pipe : {&in_, &out_, &err_}) close_pipe(*pipe);
}

void Process::signal(int number) const {
  if (number == SIGHUP) skip_test("Windows has no SIGHUP, and so no reload.");
  if (number == SIGKILL) {
    TerminateProcess(handle_.get(), 128 + SIGKILL);
    return;
  }
  // A console does the same for those keys.
  const auto routine = GetProcAddress(GetModuleHandleW(L"kernelbase.dll"), "CtrlRoutine");
  const OwnHandle thread(
      CreateRemoteThread(handle_.get(), nullptr, 0, std::bit_cast<LPTHREAD_START_ROUTINE>(routine),
                         native(number == SIGINT ? CTRL_C_EVENT : CTRL_BREAK_EVENT), 0, nullptr));
}

bool Process::transfer() {
  if (out_ < 0 && err_ < 0) return false;
  const bool has_out = read_pipe(out_, result_.out);
  if (!read_pipe(err_, result_.err) && !has_out) Sleep(1);  // Such pipes cannot be waited for.
  return true;
}

Finished Process::finish(std::string_view input) {
  std::thread writer([&] {
    if (in_ >= 0) platform::append_to(in_, input);
    close_pipe(in_);
  });
  while (transfer()) {
  }
  WaitForSingleObject(handle_.get(), INFINITE);
  writer.join();
  DWORD status = 0;
  GetExitCodeProcess(handle_.get(), &status);
  result_.status = static_cast<int>(status);
  return result_;
}

}  // namespace cochat::test
