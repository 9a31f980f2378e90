#pragma once

#include <cochat/api.hpp>
#include <cstddef>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "support/script_server.hpp"

namespace cochat::test {

/// A server that holds each request to the rules of its dialect, and shares no code with the
/// library. It remembers nothing: it calls `work` with the step after the last "[done N]" that a
/// request shows, or writes a summary if it has no tools. It breaks some of its streams.
class StrictModel {
 public:
  static constexpr std::string_view rules = "Amounts are in euros.";
  static constexpr std::string_view task = "Audit the ledger, one step at a time.";
  static constexpr std::size_t context_bytes = 14'000;

  /// `interrupt` is called in the middle of some streams, on the server's thread.
  StrictModel(Api api, unsigned seed, int steps, std::function<void()> interrupt);

  ClientConfig config() const;

  struct Tally {
    std::vector<std::string> faults;  ///< The rules that requests broke.
    int breaks = 0;
    int overflows = 0;
    int summaries = 0;
    int thoughts = 0;  ///< Signed ones that came back.
  };
  Tally tally() const;

 private:
  void serve(Exchange& exchange);

  Api api_;
  unsigned seed_;
  int steps_;
  std::function<void()> interrupt_;
  mutable std::mutex mutex_;
  Tally tally_;
  ScriptServer server_;
};

}  // namespace cochat::test
