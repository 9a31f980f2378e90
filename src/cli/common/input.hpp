#pragma once

#include <boost/json/value.hpp>
#include <cochat/error.hpp>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

#include "platform/file.hpp"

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

/// A file, or standard input for "-". What cannot be read is a `UsageError`.
class Input {
 public:
  explicit Input(const std::string& path);

  const std::string& name() const { return name_; }
  /// The next bytes, and none at the end.
  std::string read_block();
  /// Reads from a temporary copy from now on.
  void copy();
  /// Only for a regular file or a copy.
  void rewind() {
    offset_ = 0;
    has_ended_ = false;
  }

 private:
  std::string name_;
  platform::OwnFile file_;
  std::optional<std::uint64_t> offset_;  // Once it has been rewound.
  bool has_ended_ = false;
};

/// The bytes of a file, or of standard input for "-". Throws a `UsageError`.
std::string read_input(const std::string& path);
/// The JSON in a file, or on standard input for "-". Throws a `UsageError`.
boost::json::value read_json_input(const std::string& path);

}  // namespace cochat::cli
