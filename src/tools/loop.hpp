#pragma once

#include <cochat/error.hpp>
#include <cochat/tool_loop.hpp>
#include <memory>
#include <stop_token>
#include <utility>
#include <vector>

#include "tools/ledger.hpp"

namespace cochat::tools {

/// Whether a loop is to stop, known at once. A cancellation slot learns of it only later, when the
/// next handler may have started.
class StopFlag {
 public:
  explicit StopFlag(std::stop_token token) : token_(std::move(token)) {}

  void cancel() noexcept { is_cancelled_ = true; }
  bool is_due() const noexcept { return is_cancelled_ || token_.stop_requested(); }
  void check() const {
    if (is_due()) throw Error(ErrorKind::cancelled, "the tool loop was cancelled");
  }

 private:
  std::stop_token token_;
  bool is_cancelled_ = false;
};

/// What the parts of one tool loop share. A handler that outlives the loop's generator keeps it.
struct Loop {
  Client client;
  std::shared_ptr<ChatRequest> chat;
  std::vector<Tool> tools;
  ToolLoopOptions options;
  StopFlag stop;
  std::shared_ptr<Ledger> ledger;
};

}  // namespace cochat::tools
