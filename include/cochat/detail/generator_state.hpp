#pragma once

#include <atomic>
#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <chrono>
#include <cochat/detail/unique_callback.hpp>
#include <coroutine>
#include <exception>
#include <memory>
#include <span>
#include <stop_token>
#include <utility>
#include <vector>

namespace cochat::async {
class Serial;
class Watchdog;
}  // namespace cochat::async

namespace cochat::detail {

/// Runs and owns one generator's frame. The consumer resumes the frame and then looks at what it
/// left here, so the stack stays flat without tail calls. The generator, a pending pull and the
/// handler of the operation that the body awaits each share this state.
///
/// Unless its executor is a strand, it shares a lock with the generators that it pulls. The body
/// and all that it awaits run under that lock, and the consumer does not.
class GeneratorState : public std::enable_shared_from_this<GeneratorState> {
 public:
  /// What cancelling a wait does.
  enum class OnCancel { end_stream, stop_waiting };

  /// `memory` is that of the frame.
  GeneratorState(std::coroutine_handle<> frame, std::span<const std::byte> memory) noexcept;
  GeneratorState(const GeneratorState&) = delete;
  GeneratorState& operator=(const GeneratorState&) = delete;
  ~GeneratorState();

  // For the consumer.

  bool is_bound() const noexcept { return is_bound_; }
  /// Says where the `async_generator` is now. In the frame of the running body, it is a source.
  void set_handle(const void* handle) noexcept;
  /// Sets the executor that the body runs on, before the first pull.
  void bind(const boost::asio::any_io_executor& executor);
  /// `poll()`, `is_settled()` and `take()` need the lock. The others take it themselves.
  void lock();
  void unlock() noexcept;
  /// Runs the body if it can, and returns `is_settled()`. Now and then it declines, so that the
  /// `wait()` that follows gives other handlers a turn.
  bool poll();
  /// Whether an item, the end or an error is there to take. The last two come only once the sources
  /// that ended with the frame are gone too.
  bool is_settled() const noexcept { return item_ != nullptr || (!frame_ && !is_waiting_); }
  /// Calls `waiter` on `home` once settled, and never from inside this call.
  void wait(UniqueCallback waiter, const boost::asio::any_io_executor& home,
            boost::asio::cancellation_slot slot, OnCancel on_cancel);
  /// The item to move from, or null at the end. Throws the stream's error.
  void* take() {
    if (item_ == nullptr && error_) std::rethrow_exception(error_);
    return std::exchange(item_, nullptr);
  }
  /// Ends the stream with a `cancelled` error, unless it has ended.
  void cancel() noexcept;
  /// Cancels on a stop request from any thread.
  void cancel_on(std::stop_token token);
  /// Cancels, on `executor`, when `slot` gets a terminal cancellation. Any thread may call it.
  void cancel_from(boost::asio::cancellation_slot slot,
                   const boost::asio::any_io_executor& executor);
  /// Holds `owner` until the frame is gone.
  void keep_alive(std::shared_ptr<const void> owner);

  // For the body.

  /// Its handlers run under the lock.
  const boost::asio::any_io_executor& executor() const noexcept { return executor_; }
  /// That of the first pull. It will do for a handler that is only a `Resumer`.
  const boost::asio::any_io_executor& plain_executor() const noexcept;
  /// Takes note of a generator that is cancelled with this one if it is then in this frame.
  void add_source(GeneratorState& source) {
    if (source.reader_ != this) add_new_source(source);
  }
  /// Takes note of one that the body keeps elsewhere and cancels itself, and has not noted before.
  void add_kept_source(GeneratorState& source) { sources_.push_back(source.weak_from_this()); }
  /// Holds what the latest item may refer to, though the frame is about to go. A stage that ends
  /// with this generator holds it from then on.
  void lend(std::shared_ptr<const void> owner) { lent_.push_back(std::move(owner)); }
  void yield(void* item) noexcept { item_ = item; }
  void fail(std::exception_ptr error) noexcept { error_ = std::move(error); }
  /// Counts one step taken without waiting. False when other handlers are due a turn.
  bool take_step() noexcept { return ++steps_ <= max_steps; }
  /// These two are `GeneratorControl`'s.
  void on_cancel(UniqueCallback hook) noexcept { on_cancel_ = std::move(hook); }
  void expire_at(std::chrono::steady_clock::time_point deadline);

  // For the handler of an operation that the body awaits.

  boost::asio::cancellation_slot slot() noexcept { return signal_.slot(); }
  void operation_started();
  void operation_completed();
  /// The handler was destroyed unused, as happens when the `io_context` is.
  void operation_dropped() noexcept;

 private:
  struct Attachment;
  static constexpr unsigned max_steps = 128;

  bool is_in_frame(const void* handle) const noexcept;
  void add_new_source(GeneratorState& source);
  void cancel_sources() noexcept;
  void note_footprint() const noexcept;
  void call_waiter();
  void run();
  void interrupt();
  void finish() noexcept;
  void destroy_frame() noexcept;
  void await_sources() noexcept;
  void watch(Attachment& attachment);
  void wait_cancelled(boost::asio::cancellation_type type, OnCancel on_cancel);

  // What each item uses comes first, up to `reader_`.
  std::coroutine_handle<> frame_;
  void* item_ = nullptr;  // Lives in the frame, which is suspended at its `co_yield`.
  unsigned steps_ = 0;
  std::atomic<bool> is_bound_ = false;
  bool does_waiter_need_lock_ = false;
  bool is_running_ = false;
  bool is_waiting_ = false;
  bool is_cancelled_ = false;
  std::atomic<bool> stop_requested_ = false;
  std::shared_ptr<async::Serial> serial_;
  std::unique_ptr<async::Watchdog> watchdog_;
  UniqueCallback waiter_;
  boost::asio::cancellation_signal signal_;
  boost::asio::any_io_executor executor_;
  const GeneratorState* reader_ = nullptr;  // Who noted it since it was moved; only compared.
  std::exception_ptr error_;
  UniqueCallback on_cancel_;
  std::unique_ptr<Attachment> attachments_;
  std::span<const std::byte> frame_memory_;
  std::atomic<const void*> handle_ = nullptr;
  std::vector<std::weak_ptr<GeneratorState>> sources_;
  std::vector<std::shared_ptr<const void>> lent_;
  UniqueCallback on_end_;  // That of a stage which has ended but for this source.
};

/// The base of each handler that resumes a generator's body.
class Resumer {
 public:
  using cancellation_slot_type = boost::asio::cancellation_slot;

  explicit Resumer(GeneratorState& state) : state_(state.shared_from_this()) {
    state.operation_started();
  }
  Resumer(Resumer&&) noexcept = default;
  Resumer& operator=(Resumer&&) = delete;
  ~Resumer() {
    if (state_) state_->operation_dropped();
  }

  cancellation_slot_type get_cancellation_slot() const noexcept { return state_->slot(); }
  const boost::asio::any_io_executor& plain_executor() const noexcept {
    return state_->plain_executor();
  }

  void operator()() { std::exchange(state_, nullptr)->operation_completed(); }

 protected:
  GeneratorState& state() const noexcept { return *state_; }

 private:
  std::shared_ptr<GeneratorState> state_;
};

/// Allocates a coroutine's frame. Its promise, which is made next, gets it from `newest_frame()`.
void* allocate_frame(std::size_t size);
std::span<const std::byte> newest_frame() noexcept;

/// Says that each item uses the small coroutine frame in which `variable` lies.
void note_frame(const void* variable) noexcept;

/// Throws `operation_aborted` as a plain `system_error`.
[[noreturn]] void throw_aborted();
/// Throws the `std::logic_error` for a pull on a generator that was moved from.
[[noreturn]] void throw_moved_from();

}  // namespace cochat::detail
