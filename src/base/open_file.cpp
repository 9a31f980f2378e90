#include "base/open_file.hpp"

#include <cochat/error.hpp>
#include <system_error>
#include <utility>

#include "base/errors.hpp"
#include "platform/path.hpp"

namespace cochat::inline base {
namespace {

platform::FileHandle create_anew(const std::filesystem::path& name) {
  platform::remove_file(name);
  return platform::open_file(name, Opening::create, true);
}

}  // namespace

OpenFile::OpenFile(std::string path, Opening opening, bool is_private)
    : path_(std::move(path)), file_(platform::open_file(path_of(path_), opening, is_private)) {
  if (handle() != platform::no_file) return;
  const std::error_code cause = platform::last_error();
  throw request_error("cannot open " + path_ + ": " + cause.message());
}

OpenFile::OpenFile(platform::FileHandle handle, std::string path)
    : path_(std::move(path)), file_(handle) {
  check(handle != platform::no_file, "write");
}

platform::FileStatus OpenFile::status() const {
  const std::optional<platform::FileStatus> status = platform::status_of(handle());
  check(status.has_value(), "read");
  return *status;
}

bool OpenFile::is_at(const std::string& path) const {
  const std::optional<platform::FileStatus> named = platform::status_at(path_of(path));
  return named && named->is_same_file(status());
}

std::array<std::int64_t, 3> OpenFile::version() const {
  const platform::FileStatus now = status();
  return {static_cast<std::int64_t>(now.size), now.written_at[0], now.written_at[1]};
}

void OpenFile::end_line() const {
  std::string last;
  if (const std::uint64_t end = size(); end > 0 && read(end - 1, 1, last) == 1 && last != "\n")
    write("\n");
}

std::size_t OpenFile::read(std::optional<std::uint64_t> offset, std::size_t count,
                           std::string& out) const {
  const std::size_t before = out.size();
  out.resize(before + count);
  const auto got = platform::read_file(handle(), std::span(out).subspan(before), offset);
  check(got.has_value(), "read");
  out.resize(before + *got);
  return *got;
}

void OpenFile::write(std::string_view bytes) const {
  check(platform::append_to(handle(), bytes), "write");
}

void OpenFile::sync() const { check(platform::sync_file(handle()), "write"); }

void OpenFile::check(bool succeeded, std::string_view action) const {
  if (succeeded) return;
  const std::error_code cause = platform::last_error();
  throw std::system_error(cause, "cannot " + std::string(action) + " " + path_);
}

ReplacementFile::ReplacementFile(const std::string& path, const std::string& suffix)
    : target_(platform::final_path(path_of(path))),
      name_(path_of(path_text(target_) + (suffix.empty() ? platform::random_suffix() : suffix))),
      file_(create_anew(name_), path) {}

ReplacementFile::~ReplacementFile() {
  if (file_.handle() != platform::no_file) platform::remove_file(name_);
}

OpenFile ReplacementFile::commit() {
  file_.check(platform::replace_file(name_, target_), "write");
  return std::move(file_);
}

OpenFile ReplacementFile::commit_over(OpenFile& old) {
  if (platform::replaces_open_files) return commit();
  old.close();  // Whoever opens it now makes the rename fail.
  try {
    return commit();
  } catch (const std::system_error&) {
    old = OpenFile(platform::open_file(target_, Opening::append, false), old.path());
    if (!old.try_lock()) old.close();
    throw;
  }
}

}  // namespace cochat::inline base
