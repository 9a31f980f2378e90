#include "transport/watchdog.hpp"

#include <boost/asio/dispatch.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <optional>

namespace cochat::transport {
namespace {

namespace asio = boost::asio;
using IoExecutor = asio::io_context::executor_type;

template <class Executor>
const Executor* unwrap(const asio::any_io_executor& executor) {
  return executor.target_type() == typeid(Executor) ? executor.target<Executor>() : nullptr;
}

std::optional<IoExecutor> io_context_under(const asio::any_io_executor& executor) {
  if (const auto* plain = unwrap<IoExecutor>(executor)) return *plain;
  if (const auto* strand = unwrap<asio::strand<IoExecutor>>(executor)) {
    return strand->get_inner_executor();
  }
  if (const auto* strand = unwrap<asio::strand<asio::any_io_executor>>(executor)) {
    return io_context_under(strand->get_inner_executor());
  }
  return std::nullopt;
}

}  // namespace

struct Watchdog::Timer {
  explicit Timer(const asio::any_io_executor& executor)
      : executor(executor),
        io(io_context_under(executor)),
        timer(io ? asio::any_io_executor(*io) : executor) {}

  Watchdog* owner = nullptr;
  Clock::time_point left_armed_for = Clock::time_point::max();  // While it has no owner.
  const asio::any_io_executor executor;
  const std::optional<IoExecutor> io;
  asio::steady_timer timer;
};

Watchdog::Watchdog(const asio::any_io_executor& executor, std::function<void()> on_expiry,
                   std::shared_ptr<Spare> spare)
    : on_expiry_(std::move(on_expiry)), spare_(std::move(spare)) {
  if (spare_) {
    const std::lock_guard lock(spare_->mutex_);
    if (spare_->timer_ && spare_->timer_->executor == executor) timer_ = std::move(spare_->timer_);
  }
  if (!timer_) timer_ = std::make_shared<Timer>(executor);
  timer_->owner = this;
  armed_for_ = timer_->left_armed_for;
}

Watchdog::~Watchdog() {
  timer_->owner = nullptr;
  timer_->left_armed_for = armed_for_;
  if (!spare_ || !timer_->io) return;  // Without an `io_context` its wait counts as work.
  const std::lock_guard lock(spare_->mutex_);
  spare_->timer_.swap(timer_);
}

void Watchdog::arm() {
  armed_for_ = deadline_;
  timer_->timer.expires_at(deadline_);
  // Asio counts a pending wait as work, which would hold run() for minutes while a consumer is
  // not pulling. So the count is given back here, and taken again just before Asio releases it.
  timer_->timer.async_wait([weak = std::weak_ptr(timer_), io = timer_->io,
                            executor = timer_->executor](boost::system::error_code error) {
    if (io) io->on_work_started();
    if (error) return;
    asio::dispatch(executor, [weak] {
      const auto timer = weak.lock();
      if (!timer) return;
      timer->left_armed_for = Clock::time_point::max();
      if (timer->owner != nullptr) timer->owner->fired();
    });
  });
  if (timer_->io) timer_->io->on_work_finished();
}

void Watchdog::fired() {
  armed_for_ = Clock::time_point::max();
  if (Clock::now() >= deadline_) {
    on_expiry_();
  } else {
    expire_at(deadline_);
  }
}

}  // namespace cochat::transport
