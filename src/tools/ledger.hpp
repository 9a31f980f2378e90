#pragma once

#include <cochat/cost.hpp>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

namespace cochat::tools {

/// What a loop has spent. Thread-safe, since a handler may run its sub-agent anywhere.
class Ledger {
 public:
  /// That of a sub-agent has a `parent`, which is charged too.
  explicit Ledger(std::shared_ptr<Ledger> parent) : parent_(std::move(parent)) {}

  void add(const Spending& more) {
    if (parent_) parent_->add(more);
    const std::lock_guard lock(mutex_);
    total_ += more;
    has_news_ = true;
  }

  Spending total() {
    const std::lock_guard lock(mutex_);
    return total_;
  }

  /// The total, if a call has been added since this was last asked.
  std::optional<Spending> take_news() {
    const std::lock_guard lock(mutex_);
    return std::exchange(has_news_, false) ? std::optional(total_) : std::nullopt;
  }

 private:
  std::shared_ptr<Ledger> parent_;
  std::mutex mutex_;
  Spending total_;
  bool has_news_ = false;
};

}  // namespace cochat::tools
