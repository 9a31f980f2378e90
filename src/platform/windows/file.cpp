#include "platform/file.hpp"

#include <io.h>

#include <cerrno>
#include <cstring>
#include <vector>

#include "platform/path.hpp"
#include "platform/windows/api.hpp"

namespace cochat::platform {
namespace {

constexpr DWORD share_all = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
constexpr DWORD is_folder = 336;  // ERROR_DIRECTORY_NOT_SUPPORTED, which MinGW lacks.

FileHandle portable_handle(HANDLE file) { return reinterpret_cast<FileHandle>(file); }

std::uint64_t joined(DWORD high, DWORD low) { return std::uint64_t{high} << 32 | low; }

OVERLAPPED place_at(std::uint64_t offset) {
  OVERLAPPED place{};
  place.Offset = static_cast<DWORD>(offset);
  place.OffsetHigh = static_cast<DWORD>(offset >> 32);
  return place;
}

bool has_attribute(const std::filesystem::path& path, DWORD attributes) {
  const DWORD found = GetFileAttributesW(path.c_str());
  return found != INVALID_FILE_ATTRIBUTES && (found & attributes) != 0;
}

/// It may be a folder.
OwnFile open_existing(const std::filesystem::path& path, DWORD access) {
  return OwnFile(portable_handle(CreateFileW(path.c_str(), access, share_all, nullptr,
                                             OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, nullptr)));
}

/// Makes a file that takes no rights from its folder, and gives all to this user.
HANDLE create_private(const wchar_t* path, DWORD access, DWORD disposition, DWORD flags) {
  HANDLE token = nullptr;
  if (OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token) == 0) return INVALID_HANDLE_VALUE;
  const OwnHandle own_token(token);
  struct {
    TOKEN_USER head;
    char sid[SECURITY_MAX_SID_SIZE];
  } user{};
  struct {
    ACL head;
    ACCESS_ALLOWED_ACE entry;
    char sid[SECURITY_MAX_SID_SIZE];
  } list{};
  DWORD size = 0;
  SECURITY_DESCRIPTOR rights{};
  SECURITY_ATTRIBUTES attributes{sizeof attributes, &rights, FALSE};
  if (GetTokenInformation(token, TokenUser, &user, sizeof user, &size) == 0 ||
      InitializeAcl(&list.head, sizeof list, ACL_REVISION) == 0 ||
      AddAccessAllowedAce(&list.head, ACL_REVISION, FILE_ALL_ACCESS, user.head.User.Sid) == 0 ||
      InitializeSecurityDescriptor(&rights, SECURITY_DESCRIPTOR_REVISION) == 0 ||
      SetSecurityDescriptorDacl(&rights, TRUE, &list.head, FALSE) == 0 ||
      SetSecurityDescriptorControl(&rights, SE_DACL_PROTECTED, SE_DACL_PROTECTED) == 0)
    return INVALID_HANDLE_VALUE;
  return CreateFileW(path, access, share_all, &attributes, disposition, flags, nullptr);
}

}  // namespace

// Windows 10 can, but only on NTFS, and Wine 8 cannot.
const bool replaces_open_files = false;

std::filesystem::path path_of(std::string_view text) { return widen(text.data(), text.size()); }

std::string path_text(const std::filesystem::path& path) { return narrow(path.native()); }

std::filesystem::path full_path(const std::filesystem::path& path) {
  std::wstring name(longest_text, L'\0');
  if (GetFullPathNameW(path.c_str(), longest_text, name.data(), nullptr) == 0) return path;
  return name.c_str();
}

std::filesystem::path normal_path(const std::filesystem::path& path) { return full_path(path); }

std::error_code last_error() noexcept { return error_numbered(static_cast<int>(GetLastError())); }

std::error_code error_numbered(int code) noexcept {
  const std::error_code own(code, std::system_category());
  if (own.value() == ERROR_SHARING_VIOLATION) return own;  // Its words say more than EACCES's.
  if (own.value() == ERROR_NO_DATA) return std::make_error_code(std::errc::broken_pipe);
  if (own.value() == is_folder) return std::make_error_code(std::errc::is_a_directory);
  // The C runtime has words only for the old codes.
  const std::error_condition usual = own.default_error_condition();
  const bool has_words = usual.category() == std::generic_category() && usual.value() <= EILSEQ;
  return has_words ? std::error_code(usual.value(), usual.category()) : own;
}

FileHandle open_file(const std::filesystem::path& path, Opening opening, bool is_private) {
  if (opening == Opening::read && path == L"/dev/stdin") return duplicate(handle_of(stdin));
  DWORD access = GENERIC_READ;
  DWORD disposition = OPEN_EXISTING;
  if (opening != Opening::read) {
    access |= GENERIC_WRITE;
    disposition = opening == Opening::append ? OPEN_ALWAYS : CREATE_NEW;
  }
  const DWORD flags = opening == Opening::scratch ? FILE_FLAG_DELETE_ON_CLOSE : 0;
  HANDLE file = is_private ? create_private(path.c_str(), access, disposition, flags)
                           : CreateFileW(path.c_str(), access, share_all, nullptr, disposition,
                                         flags, nullptr);
  if (const DWORD cause = GetLastError(); file == INVALID_HANDLE_VALUE)
    SetLastError(has_attribute(path, FILE_ATTRIBUTE_DIRECTORY) ? is_folder : cause);
  return portable_handle(file);
}

FileHandle duplicate(FileHandle file) noexcept {
  HANDLE self = GetCurrentProcess();
  HANDLE copy = nullptr;
  if (DuplicateHandle(self, native(file), self, &copy, 0, FALSE, DUPLICATE_SAME_ACCESS) == 0)
    return no_file;
  return portable_handle(copy);
}

void close_file(FileHandle file) noexcept { CloseHandle(native(file)); }

FileHandle handle_of(std::FILE* stream) noexcept {
  // A program with no console may have no standard streams.
  return _fileno(stream) < 0 ? 0 : _get_osfhandle(_fileno(stream));
}

std::optional<FileStatus> status_of(FileHandle file) noexcept {
  if (GetFileType(native(file)) != FILE_TYPE_DISK) return FileStatus();
  BY_HANDLE_FILE_INFORMATION facts{};
  if (GetFileInformationByHandle(native(file), &facts) == 0) return std::nullopt;
  FileStatus status{(facts.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) == 0,
                    joined(facts.nFileSizeHigh, facts.nFileSizeLow),
                    {facts.ftLastWriteTime.dwHighDateTime, facts.ftLastWriteTime.dwLowDateTime},
                    facts.dwVolumeSerialNumber,
                    {joined(facts.nFileIndexHigh, facts.nFileIndexLow), 0}};
  // That index is not unique on ReFS, and FAT has no other.
  if (FILE_ID_INFO id{};
      GetFileInformationByHandleEx(native(file), FileIdInfo, &id, sizeof id) != 0)
    std::memcpy(status.number.data(), &id.FileId, sizeof status.number);
  return status;
}

std::optional<FileStatus> status_at(const std::filesystem::path& path) {
  const OwnFile file = open_existing(path, FILE_READ_ATTRIBUTES);
  return file.get() != no_file ? status_of(file.get()) : std::nullopt;
}

// MinGW's `weakly_canonical()` follows no link.
std::filesystem::path final_path(const std::filesystem::path& path) {
  const OwnFile file = open_existing(path, FILE_READ_ATTRIBUTES);
  std::wstring name(longest_text, L'\0');
  if (file.get() == no_file ||
      GetFinalPathNameByHandleW(native(file.get()), name.data(), longest_text, 0) == 0)
    return full_path(path);
  return name.c_str();
}

bool is_writable(const std::filesystem::path& path) {
  // For a folder, that right is the one to add a file.
  return open_existing(path, FILE_WRITE_DATA).get() != no_file;
}

std::optional<std::size_t> read_file(FileHandle file, std::span<char> room,
                                     std::optional<std::uint64_t> offset) noexcept {
  OVERLAPPED place = place_at(offset.value_or(0));
  for (DWORD size = 0; ReadFile(native(file), room.data(), call_size(room.size()), &size,
                                offset ? &place : nullptr) != 0;) {
    // A pipe passes on an empty write, which is not its end.
    if (size > 0 || room.empty() || GetFileType(native(file)) != FILE_TYPE_PIPE) return size;
  }
  if (GetLastError() == ERROR_HANDLE_EOF || GetLastError() == ERROR_BROKEN_PIPE) return 0;
  return std::nullopt;
}

bool append_to(FileHandle file, std::string_view bytes) noexcept {
  const bool has_end = GetFileType(native(file)) == FILE_TYPE_DISK;
  for (DWORD size = 0; !bytes.empty(); bytes.remove_prefix(size)) {
    OVERLAPPED end = place_at(UINT64_MAX);
    if (WriteFile(native(file), bytes.data(), call_size(bytes.size()), &size,
                  has_end ? &end : nullptr) == 0)
      return false;
    if (size == 0) Sleep(1);  // It is a pipe that is set not to block.
  }
  return true;
}

bool cut_file(FileHandle file, std::uint64_t size) noexcept {
  FILE_END_OF_FILE_INFO end{};
  end.EndOfFile.QuadPart = static_cast<LONGLONG>(size);
  return SetFileInformationByHandle(native(file), FileEndOfFileInfo, &end, sizeof end) != 0;
}

bool sync_file(FileHandle file) noexcept { return FlushFileBuffers(native(file)) != 0; }

bool try_lock(FileHandle file) noexcept {
  // Nobody else can read a locked byte, so it is one that no file has.
  OVERLAPPED place = place_at(std::uint64_t{1} << 62);
  constexpr DWORD flags = LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY;
  return LockFileEx(native(file), flags, 0, 1, 0, &place) != 0 ||
         GetLastError() != ERROR_LOCK_VIOLATION;
}

void copy_permissions(FileHandle from, FileHandle to) {
  constexpr SECURITY_INFORMATION part = DACL_SECURITY_INFORMATION;
  DWORD size = 0;
  GetKernelObjectSecurity(native(from), part, nullptr, 0, &size);
  std::vector<char> rights(size);
  if (size == 0 || GetKernelObjectSecurity(native(from), part, rights.data(), size, &size) == 0)
    return;
  HANDLE target = ReOpenFile(native(to), READ_CONTROL | WRITE_DAC, share_all, 0);
  if (target == INVALID_HANDLE_VALUE) return;
  SetKernelObjectSecurity(target, part, rights.data());
  CloseHandle(target);
}

void remove_file(const std::filesystem::path& path) noexcept { DeleteFileW(path.c_str()); }

bool replace_file(const std::filesystem::path& from, const std::filesystem::path& to) noexcept {
  // A virus scanner or an indexer opens each file that has changed, for a moment.
  for (DWORD pause_ms = 1; pause_ms < 1000; pause_ms *= 2) {
    if (MoveFileExW(from.c_str(), to.c_str(), MOVEFILE_REPLACE_EXISTING) != 0) return true;
    const DWORD cause = GetLastError();
    if ((cause != ERROR_ACCESS_DENIED && cause != ERROR_SHARING_VIOLATION) ||
        has_attribute(to, FILE_ATTRIBUTE_READONLY | FILE_ATTRIBUTE_DIRECTORY)) {
      SetLastError(cause);
      return false;
    }
    Sleep(pause_ms);
  }
  SetLastError(ERROR_SHARING_VIOLATION);
  return false;
}

}  // namespace cochat::platform
