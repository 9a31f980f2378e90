#pragma once

#include <algorithm>
#include <atomic>
#include <cochat/tool_event.hpp>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "async/wakeup.hpp"
#include "tools/call_deadline.hpp"
#include "tools/ledger.hpp"

namespace cochat {

namespace tools {

/// The steps that running calls have for their loop to yield, in order. Thread-safe.
class Outbox {
 public:
  struct Item {
    ToolEvent::Step step;
    const void* reporter = nullptr;  ///< Set for a report, which its sender may replace.
    std::shared_ptr<void> receipt;   ///< Goes once the consumer has had the step, or never will.
  };

  explicit Outbox(const asio::any_io_executor& executor)
      : wakeup_(std::make_shared<async::Wakeup>(executor)) {}

  void add(ToolEvent::Step step, const void* reporter = nullptr,
           std::shared_ptr<void> receipt = nullptr) {
    constexpr std::ptrdiff_t max_reports = 64;
    const std::lock_guard lock(mutex_);
    if (is_closed_) return;
    if (reporter != nullptr &&
        std::ranges::count(items_, reporter, &Item::reporter) >= max_reports) {
      std::ranges::find(items_.rbegin(), items_.rend(), reporter, &Item::reporter)->step =
          std::move(step);
    } else {
      items_.push_back({std::move(step), reporter, std::move(receipt)});
    }
    wake();
  }

  std::optional<Item> pop() {
    const std::lock_guard lock(mutex_);
    if (items_.empty()) return std::nullopt;
    Item item = std::move(items_.front());
    items_.pop_front();
    return item;
  }

  /// Drops what is there, and all that comes later.
  void close() {
    const std::lock_guard lock(mutex_);
    is_closed_ = true;
    items_.clear();
  }

  bool is_closed() {
    const std::lock_guard lock(mutex_);
    return is_closed_;
  }

  /// Waits for `add()` or `wake()`.
  asio::awaitable<bool> wait() { return wakeup_->wait(); }
  void wake() { wakeup_->notify(); }

 private:
  std::mutex mutex_;
  std::deque<Item> items_;
  std::shared_ptr<async::Wakeup> wakeup_;
  bool is_closed_ = false;
};

}  // namespace tools

/// What a `ToolContext` has of its loop.
struct detail::CallChannel {
  ToolCall call;
  bool is_exclusive = false;
  std::shared_ptr<tools::Outbox> outbox;  ///< Null outside a loop, where only the deadline counts.
  std::shared_ptr<tools::Ledger> ledger;
  std::atomic<bool> has_ended = false;  ///< A handler may leave a sub-agent running.
  tools::CallDeadline deadline{};
};

}  // namespace cochat
