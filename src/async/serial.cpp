#include "async/serial.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>

namespace cochat::async {
namespace {

/// Has every property of `Below`, and holds a lock while it runs a function.
template <class Below>
class SerialExecutor {
 public:
  SerialExecutor(Below below, std::shared_ptr<Serial> lock) noexcept
      : below_(std::move(below)), lock_(std::move(lock)) {}

  const std::shared_ptr<Serial>& lock() const noexcept { return lock_; }

  template <class Function>
  void execute(Function function) const {
    below_.execute([lock = lock_, function = std::move(function)]() mutable {
      const std::lock_guard guard(*lock);
      Function(std::move(function))();
    });
  }

  template <class Property>
    requires asio::can_query_v<const Below&, Property>
  decltype(auto) query(const Property& property) const noexcept {
    return asio::query(below_, property);
  }

  template <class Property>
    requires asio::can_require_v<const Below&, Property>
  auto require(const Property& property) const {
    return over(asio::require(below_, property));
  }

  template <class Property>
    requires asio::can_prefer_v<const Below&, Property>
  auto prefer(const Property& property) const {
    return over(asio::prefer(below_, property));
  }

  bool operator==(const SerialExecutor& other) const noexcept {
    return lock_ == other.lock_ && below_ == other.below_;
  }

 private:
  template <class Other>
  SerialExecutor<Other> over(Other other) const {
    return {std::move(other), lock_};
  }

  Below below_;
  std::shared_ptr<Serial> lock_;
};

// An `any_io_executor` holds the usual kind with no allocation, if that is not erased twice.
using IoExecutor = asio::io_context::executor_type;

template <class Executor>
const Executor* target_of(const asio::any_io_executor& executor) {
  return executor.target_type() == typeid(Executor) ? executor.target<Executor>() : nullptr;
}

template <class... Below>
bool is_strand_of(const asio::any_io_executor& executor) {
  return ((target_of<asio::strand<Below>>(executor) != nullptr) || ...);
}

}  // namespace

SerialContext with_new_lock(const asio::any_io_executor& executor) {
  auto lock = std::make_shared<Serial>(executor);
  if (const auto* io = target_of<IoExecutor>(executor)) return {SerialExecutor(*io, lock), lock};
  return {SerialExecutor(executor, lock), lock};
}

SerialContext serialised(const asio::any_io_executor& executor) {
  if (target_of<IoExecutor>(executor) != nullptr) return with_new_lock(executor);
  if (const auto* own = target_of<SerialExecutor<IoExecutor>>(executor))
    return {executor, own->lock()};
  if (const auto* own = target_of<SerialExecutor<asio::any_io_executor>>(executor))
    return {executor, own->lock()};
  if (is_strand_of<IoExecutor, asio::any_io_executor, asio::thread_pool::executor_type>(executor))
    return {executor, nullptr};
  return with_new_lock(executor);
}

}  // namespace cochat::async
