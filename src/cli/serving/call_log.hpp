#pragma once

#include <cochat/server.hpp>
#include <memory>
#include <optional>
#include <string>
#include <thread>

namespace cochat::cli {

/// Writes one line of JSON to standard error for each call. A thread of its own does the writing,
/// and drops lines that nobody reads, so that a full pipe never holds an answer up.
class CallLog {
 public:
  CallLog();
  CallLog(const CallLog&) = delete;
  CallLog& operator=(const CallLog&) = delete;
  /// Waits a moment for the last lines to be written.
  ~CallLog();

  /// `cost` is in dollars. It may be called from any thread.
  void add(const ServedCall& call, std::optional<double> cost) const;

  /// A line about something else than a call.
  void add(boost::json::object entry) const;

 private:
  struct Queue;

  std::shared_ptr<Queue> queue_;
  std::thread writer_;
};

}  // namespace cochat::cli
