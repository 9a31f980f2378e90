#include <boost/asio/dispatch.hpp>
#include <boost/asio/error.hpp>
#include <boost/asio/post.hpp>
#include <cochat/detail/generator_state.hpp>
#include <cochat/error.hpp>
#include <cstring>
#include <functional>
#include <mutex>
#include <optional>
#include <stdexcept>

#include "async/serial.hpp"
#include "async/watchdog.hpp"
#include "base/footprint.hpp"

namespace cochat::detail {

namespace {

bool is_terminal(asio::cancellation_type type) {
  return (type & asio::cancellation_type::terminal) != asio::cancellation_type::none;
}

void post_cancel(const asio::any_io_executor& executor, std::weak_ptr<GeneratorState> state) {
  asio::post(executor, [weak = std::move(state)] {
    // One that is not bound yet sees the request at its first poll.
    if (const auto self = weak.lock(); self && self->is_bound()) self->cancel();
  });
}

thread_local std::span<const std::byte> frame_of_thread;
thread_local GeneratorState* running_in_thread = nullptr;
thread_local const GeneratorState* completing_in_thread = nullptr;

}  // namespace

/// One link in the list of what ends with the frame: an owner or a watched stop token.
struct GeneratorState::Attachment {
  std::unique_ptr<Attachment> next;
  std::shared_ptr<const void> owner;
  std::stop_token token;
  std::optional<std::stop_callback<std::function<void()>>> callback;
};

GeneratorState::GeneratorState(std::coroutine_handle<> frame,
                               std::span<const std::byte> memory) noexcept
    : frame_(frame), frame_memory_(memory) {}

GeneratorState::~GeneratorState() {
  if (!frame_) return;
  const std::lock_guard guard(*this);
  destroy_frame();
}

void GeneratorState::set_handle(const void* handle) noexcept {
  handle_.store(handle, std::memory_order_relaxed);
  reader_ = nullptr;
  if (running_in_thread != nullptr && running_in_thread->is_in_frame(handle)) {
    running_in_thread->add_new_source(*this);
  }
}

bool GeneratorState::is_in_frame(const void* handle) const noexcept {
  const std::less<const void*> is_before;
  return !is_before(handle, frame_memory_.data()) &&
         is_before(handle, frame_memory_.data() + frame_memory_.size());
}

void GeneratorState::bind(const asio::any_io_executor& executor) {
  async::SerialContext context = async::serialised(executor);
  executor_ = std::move(context.executor);
  serial_ = std::move(context.lock);
  const std::lock_guard guard(*this);
  is_bound_ = true;
  for (Attachment* each = attachments_.get(); each != nullptr; each = each->next.get())
    watch(*each);
}

const asio::any_io_executor& GeneratorState::plain_executor() const noexcept {
  return serial_ ? serial_->below() : executor_;
}

void GeneratorState::lock() {
  if (serial_) serial_->lock();
}

void GeneratorState::unlock() noexcept {
  if (serial_) serial_->unlock();
}

bool GeneratorState::poll() {
  if (waiter_ || is_running_) throw std::logic_error("a generator is already being pulled");
  if (stop_requested_) cancel();
  if (!is_settled() && !is_waiting_ && take_step()) run();
  return is_settled();
}

void GeneratorState::wait(UniqueCallback waiter, const asio::any_io_executor& home,
                          asio::cancellation_slot slot, OnCancel on_cancel) {
  const std::lock_guard guard(*this);
  if (waiter_) throw std::logic_error("a generator is already being pulled");
  if (slot.is_connected()) {
    slot.assign([weak = weak_from_this(), on_cancel](asio::cancellation_type type) {
      if (const auto self = weak.lock()) self->wait_cancelled(type, on_cancel);
    });
  }
  if (!is_waiting_) asio::post(plain_executor(), Resumer(*this));
  does_waiter_need_lock_ = home == executor_;
  if (does_waiter_need_lock_ || home == plain_executor()) {
    waiter_ = std::move(waiter);
  } else {
    waiter_ = UniqueCallback(
        [home, away = std::move(waiter)]() mutable { asio::dispatch(home, std::move(away)); });
  }
}

void GeneratorState::call_waiter() {
  if (does_waiter_need_lock_ || !serial_) return waiter_();
  UniqueCallback waiter = std::move(waiter_);
  const async::Serial::Leave leave(*serial_);
  waiter();
}

void GeneratorState::wait_cancelled(asio::cancellation_type type, OnCancel on_cancel) {
  const std::lock_guard guard(*this);
  if (!waiter_) return;
  if (on_cancel == OnCancel::stop_waiting) {
    asio::post(does_waiter_need_lock_ ? executor_ : plain_executor(), std::move(waiter_));
  } else if (is_terminal(type)) {
    cancel();
  }
}

void GeneratorState::cancel() noexcept {
  const auto self = shared_from_this();  // The hook may destroy the generator.
  const std::lock_guard guard(*this);
  if (!frame_ || is_cancelled_) return;
  is_cancelled_ = true;
  item_ = nullptr;
  if (on_cancel_) on_cancel_();
  if (!is_running_ && !is_waiting_) return finish();
  // The frame outlives this call, but the observers of the calls in it must hear of their end now.
  cancel_sources();
  if (!is_running_) interrupt();
}

void GeneratorState::add_new_source(GeneratorState& source) {
  source.reader_ = this;
  std::erase_if(sources_, [&](const auto& known) {
    return known.expired() || known.lock().get() == &source;
  });
  sources_.push_back(source.weak_from_this());
}

// One that the body has only borrowed may go on with another consumer.
void GeneratorState::cancel_sources() noexcept {
  for (const std::weak_ptr<GeneratorState>& each : std::vector(sources_)) {
    const auto source = each.lock();
    if (source && is_in_frame(source->handle_.load(std::memory_order_relaxed))) source->cancel();
  }
}

void GeneratorState::cancel_on(std::stop_token token) {
  const std::lock_guard guard(*this);
  if (!frame_ || !token.stop_possible()) return;
  keep_alive(nullptr);
  attachments_->token = std::move(token);
  if (is_bound_) watch(*attachments_);
}

void GeneratorState::cancel_from(asio::cancellation_slot slot,
                                 const asio::any_io_executor& executor) {
  slot.assign([weak = weak_from_this(), executor](asio::cancellation_type type) {
    const auto self = is_terminal(type) ? weak.lock() : nullptr;
    if (!self) return;
    self->stop_requested_ = true;
    post_cancel(executor, weak);
  });
}

void GeneratorState::watch(Attachment& attachment) {
  if (!attachment.token.stop_possible()) return;
  // Destroying the callback waits for a call in progress, so `this` outlives the call.
  attachment.callback.emplace(attachment.token, [this, weak = weak_from_this()] {
    stop_requested_ = true;
    post_cancel(plain_executor(), weak);
  });
}

void GeneratorState::keep_alive(std::shared_ptr<const void> owner) {
  const std::lock_guard guard(*this);
  auto attachment = std::make_unique<Attachment>();
  attachment->next = std::move(attachments_);
  attachment->owner = std::move(owner);
  attachments_ = std::move(attachment);
}

void GeneratorState::expire_at(Clock::time_point deadline) {
  if (!watchdog_ && deadline == end_of_time) return;
  if (!watchdog_) watchdog_ = std::make_unique<async::Watchdog>(executor_, [this] { interrupt(); });
  watchdog_->expire_at(deadline);
  if (is_waiting_) watchdog_->start();
}

void GeneratorState::interrupt() {
  if (is_waiting_) signal_.emit(asio::cancellation_type::terminal);
}

void GeneratorState::operation_started() {
  if (watchdog_) watchdog_->start();
  signal_.slot().clear();  // What the last operation left there may point to a closed socket.
  is_waiting_ = true;
}

void GeneratorState::note_footprint() const noexcept {
  note_shared(this, 0);
  note_members(frame_, reader_);
  note_bytes(serial_.get(), sizeof *serial_);
  const void* on_signal = nullptr;  // The signal is only the address of its handler.
  std::memcpy(static_cast<void*>(&on_signal), static_cast<const void*>(&signal_), sizeof on_signal);
  note_bytes(on_signal, 1);
  note_bytes(watchdog_.get(), 2 * sizeof(Clock::time_point));
  // Compilers put what a suspended coroutine needs at both ends of its frame.
  constexpr std::size_t tail = 448;
  note_bytes(frame_memory_.data(), 5 * sizeof(void*));
  note_bytes(std::to_address(frame_memory_.end()), 0, std::min(frame_memory_.size(), tail));
  if (waiter_) note_bytes(waiter_.first_word(), 256);
  note_frame(handle_.load(std::memory_order_relaxed));
}

void GeneratorState::operation_completed() {
  const std::lock_guard guard(*this);
  if (Survey::current() != nullptr) note_footprint();
  is_waiting_ = false;
  if (is_running_) return;  // It completed inside its own initiation, and `run()` goes on.
  steps_ = 0;

  // The timer stops only when the consumer has had its turn. Most have pulled again by then, or
  // begun another call, whose timer is then not the earliest and costs no system call.
  struct TimerStop {
    ~TimerStop() {
      completing_in_thread = outer;
      if (!state->frame_) state->watchdog_.reset();
      if (state->watchdog_ && !state->is_waiting_) state->watchdog_->stop();
    }
    GeneratorState* state;
    const GeneratorState* outer;
  };
  const TimerStop stop{this, std::exchange(completing_in_thread, this)};
  if (stop_requested_) cancel();
  frame_ ? run() : await_sources();
  if (waiter_ && is_settled()) call_waiter();
}

void GeneratorState::operation_dropped() noexcept {
  const std::lock_guard guard(*this);
  is_waiting_ = false;
  if (is_running_) return;  // The initiation threw, or gave up; the body hears of either.
  // The consumer's frame owns this state, which owns the consumer's frame through the waiter.
  const UniqueCallback waiter = std::move(waiter_);
  const UniqueCallback stage = std::move(on_end_);
  cancel();
  finish();
}

void GeneratorState::run() {
  is_running_ = true;
  GeneratorState* const outer = std::exchange(running_in_thread, this);
  while (item_ == nullptr && !is_waiting_ && !is_cancelled_ && !frame_.done()) frame_.resume();
  running_in_thread = outer;
  is_running_ = false;
  if (is_waiting_) {
    if (is_cancelled_) interrupt();
  } else if (is_cancelled_ || frame_.done()) {
    finish();
  }
}

void GeneratorState::finish() noexcept {
  if (!frame_) return;
  std::vector<std::shared_ptr<GeneratorState>> sources;
  if (is_cancelled_) {
    for (const auto& each : sources_) {
      if (auto source = each.lock()) sources.push_back(std::move(source));
    }
  }
  destroy_frame();
  for (const auto& source : sources) {
    const std::lock_guard guard(*source);
    lent_.insert(lent_.end(), source->lent_.begin(), source->lent_.end());
  }
  await_sources();
}

// A cancelled source lives on until what it awaits has ended, and that may use the consumer's data.
void GeneratorState::await_sources() noexcept {
  while (!sources_.empty() && is_bound_) {
    const std::shared_ptr<GeneratorState> source = sources_.back().lock();
    sources_.pop_back();
    if (!source) continue;
    const std::lock_guard guard(*source);
    const bool is_ending = (source->is_cancelled_ || !source->frame_) && !source->is_settled();
    if (!is_ending || source->on_end_) continue;
    source->on_end_ = UniqueCallback([resume = Resumer(*this)]() mutable {
      const asio::any_io_executor home = resume.plain_executor();
      asio::post(home, std::move(resume));
    });
    return;
  }
  if (on_end_) on_end_();
}

void GeneratorState::destroy_frame() noexcept {
  if (is_cancelled_ && !frame_.done()) {
    error_ = std::make_exception_ptr(Error(ErrorKind::cancelled, "the stream was cancelled"));
  }
  item_ = nullptr;
  on_cancel_ = UniqueCallback();
  std::exchange(frame_, nullptr).destroy();
  if (completing_in_thread != this) watchdog_.reset();
  attachments_.reset();
}

void* allocate_frame(std::size_t size) {
  void* const frame = ::operator new(size);
  frame_of_thread = {static_cast<const std::byte*>(frame), size};
  return frame;
}

std::span<const std::byte> newest_frame() noexcept { return frame_of_thread; }

void note_frame(const void* variable) noexcept { note_bytes(variable, 320, 256); }

void throw_aborted() { throw boost::system::system_error(asio::error::operation_aborted); }

void throw_moved_from() { throw std::logic_error("the generator was moved from"); }

}  // namespace cochat::detail
