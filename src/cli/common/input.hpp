#pragma once

#include <boost/json/value.hpp>
#include <cochat/error.hpp>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

namespace cochat::cli {

/// Wrong usage or unreadable input. `main` prints it, and exits with `wrong_usage`.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Runs `action`, which reads what the user gave. Its `Error` becomes a `UsageError` that starts
/// with `subject`, if there is one.
template <class Action>
auto reading(const std::string& subject, Action&& action) {
  try {
    return std::forward<Action>(action)();
  } catch (const Error& error) {
    throw UsageError((subject.empty() ? "" : subject + ": ") + error.what());
  }
}

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

/// Opens a file, or standard input for "-". Throws a `UsageError`.
File open_input(const std::string& path);
/// The next bytes of the file at `path`, and none at its end. Throws a `UsageError`.
std::string read_block(std::FILE* file, const std::string& path);
/// Whether standard input is a pipe or a file with bytes left to read.
bool has_unread_input();
/// Whether standard input is a pipe that is empty for now, but still open. It does not wait.
bool may_get_more_input();

/// The bytes of a file, or of standard input for "-". Throws a `UsageError`.
std::string read_input(const std::string& path);
/// The JSON in a file, or on standard input for "-". Throws a `UsageError`.
boost::json::value read_json_input(const std::string& path);

}  // namespace cochat::cli
