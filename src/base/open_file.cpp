#include "base/open_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cochat/error.hpp>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "base/errors.hpp"

namespace cochat::inline base {
namespace {

struct stat status_of(const OpenFile& file) {
  struct stat status{};
  file.check(::fstat(file.descriptor(), &status) == 0, "read");
  return status;
}

int create_private(std::string& name, bool is_random) {
  if (is_random) return ::mkostemp(name.data(), O_CLOEXEC);
  std::filesystem::remove(name);
  return ::open(name.c_str(), O_RDWR | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

}  // namespace

OpenFile::OpenFile(std::string path, int flags, unsigned mode)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), flags | O_CLOEXEC, mode)) {
  if (descriptor_ >= 0) return;
  const std::string cause = std::generic_category().message(errno);
  throw request_error("cannot open " + path_ + ": " + cause);
}

OpenFile::OpenFile(int descriptor, std::string path)
    : path_(std::move(path)), descriptor_(descriptor) {
  check(descriptor >= 0, "write");
}

OpenFile& OpenFile::operator=(OpenFile&& other) noexcept {
  std::swap(path_, other.path_);
  std::swap(descriptor_, other.descriptor_);
  return *this;
}

OpenFile::~OpenFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

bool OpenFile::is_regular() const { return S_ISREG(status_of(*this).st_mode); }

std::uint64_t OpenFile::size() const { return status_of(*this).st_size; }

bool OpenFile::is_at(const std::string& path) const {
  const struct stat own = status_of(*this);
  struct stat named{};
  return ::stat(path.c_str(), &named) == 0 && named.st_ino == own.st_ino &&
         named.st_dev == own.st_dev;
}

std::array<std::int64_t, 3> OpenFile::version() const {
  const struct stat status = status_of(*this);
  return {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

void OpenFile::end_line() const {
  std::string last;
  if (const std::uint64_t end = size(); end > 0 && read(end - 1, 1, last) == 1 && last != "\n")
    write("\n");
}

std::size_t OpenFile::read(std::uint64_t offset, std::size_t count, std::string& out) const {
  const std::size_t before = out.size();
  out.resize(before + count);
  const ssize_t got = ::pread(descriptor_, out.data() + before, count, static_cast<off_t>(offset));
  check(got >= 0, "read");
  out.resize(before + got);
  return got;
}

void OpenFile::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    check(count >= 0 || errno == EINTR, "write");
    if (count > 0) bytes.remove_prefix(count);
  }
}

void OpenFile::sync() const { check(::fsync(descriptor_) == 0, "write"); }

bool OpenFile::try_lock() const {
  return ::flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

void OpenFile::check(bool succeeded, std::string_view action) const {
  if (succeeded) return;
  const int code = errno;
  throw std::system_error(code, std::generic_category(),
                          "cannot " + std::string(action) + " " + path_);
}

ReplacementFile::ReplacementFile(const std::string& path, const std::string& suffix)
    : target_(std::filesystem::weakly_canonical(path)),
      name_(target_ + (suffix.empty() ? ".XXXXXX" : suffix)),
      file_(create_private(name_, suffix.empty()), path) {}

ReplacementFile::~ReplacementFile() {
  if (file_.descriptor() >= 0) ::unlink(name_.c_str());
}

OpenFile ReplacementFile::commit() {
  file_.check(std::rename(name_.c_str(), target_.c_str()) == 0, "write");
  return std::move(file_);
}

}  // namespace cochat::inline base
