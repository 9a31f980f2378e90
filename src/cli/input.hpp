#pragma once

#include <boost/json/value.hpp>
#include <cochat/error.hpp>
#include <string>
#include <utility>

#include "exit.hpp"

namespace cochat::cli {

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

/// The bytes of a file, or of standard input for "-". Throws a `UsageError`.
std::string read_input(const std::string& path);
/// The JSON in a file, or on standard input for "-". Throws a `UsageError`.
boost::json::value read_json_input(const std::string& path);

}  // namespace cochat::cli
