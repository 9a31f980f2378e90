#include "transport/net/slow_reader.hpp"

#include <array>
#include <atomic>
#include <boost/asio/execution_context.hpp>
#include <boost/asio/posix/basic_stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <mutex>
#include <utility>
#include <vector>

#include "transport/net/ready_set.hpp"

namespace cochat::transport {
namespace {

/// Runs a function at once, on the thread of its context that completes an operation. A reader's
/// executor would not do for all, since it may be a strand, or count as work.
struct InContext {
  asio::execution_context& query(asio::execution::context_t) const noexcept { return *context; }
  static constexpr auto query(asio::execution::blocking_t) noexcept {
    return asio::execution::blocking_t::possibly;
  }
  /// Has no body: Boost 1.82 and later ask for its type, but leave the posting to the reactor.
  InContext require(asio::execution::blocking_t::never_t) const;
  template <class Function>
  void execute(Function function) const {
    function();
  }
  bool operator==(const InContext&) const noexcept = default;

  asio::execution_context* context;
};

}  // namespace

/// The slow readers of one context. It waits for the set, and so counts as work, only while one of
/// them waits.
class SlowReader::Crowd final : public asio::execution_context::service {
 public:
  static inline asio::execution_context::id id;

  explicit Crowd(asio::execution_context& context) : service(context), set_(InContext{&context}) {}

  /// Those who could join.
  std::atomic<std::size_t> size = 0;

  bool add(SlowReader& reader, int socket) {
    const std::lock_guard lock(mutex_);
    reader.place_ = members_.insert(members_.end(), &reader);
    if (!set_.is_open()) open_set();
    if (set_.is_open() && ready_set::add(set_.native_handle(), socket, &reader)) return true;
    forget(reader);
    return false;
  }

  void remove(SlowReader& reader) noexcept {
    const std::lock_guard lock(mutex_);
    ready_set::remove(set_.native_handle(), reader.socket_);
    forget(reader);
  }

  void wait(SlowReader& reader) {
    const std::lock_guard lock(mutex_);
    if (std::exchange(reader.has_arrival_, false) || reader.has_last_arrival_ || reader.was_full_)
      return reader.wake();
    reader.is_waiting_ = true;
    ++waiting_;
    watch_set();
  }

  void cancel(SlowReader& reader) {
    const std::lock_guard lock(mutex_);
    if (!end_wait(reader) || waiting_ > 0) return;
    boost::system::error_code ignored;
    (void)set_.cancel(ignored);
  }

 private:
  /// A handler may own its reader, which then takes the lock.
  void shutdown() override {
    std::vector<detail::UniqueCallback> handlers;
    const std::lock_guard lock(mutex_);
    for (SlowReader* each : members_) {
      each->is_waiting_ = false;
      handlers.push_back(std::move(each->then_));
    }
  }

  /// A child would otherwise change its parent's set.
  void notify_fork(asio::execution_context::fork_event event) override {
    const std::lock_guard lock(mutex_);
    if (event != asio::execution_context::fork_child || !set_.is_open()) return;
    set_.close();
    open_set();
    for (SlowReader* each : members_) {
      if (!ready_set::add(set_.native_handle(), each->socket_, each))
        throw boost::system::system_error(errno, boost::system::system_category(), "epoll");
    }
  }

  void open_set() {
    const int set = ready_set::open();
    boost::system::error_code error;
    if (set >= 0 && set_.assign(set, error)) ::close(set);
  }

  void forget(SlowReader& reader) noexcept {
    members_.erase(reader.place_);
    boost::system::error_code ignored;
    if (members_.empty()) (void)set_.close(ignored);
  }

  bool end_wait(SlowReader& reader) {
    if (!reader.is_waiting_) return false;
    reader.wake();
    reader.is_waiting_ = false;
    --waiting_;
    return true;
  }

  void watch_set() {
    if (is_watching_ || waiting_ == 0) return;
    set_.async_wait(asio::posix::descriptor_base::wait_read,
                    [this](boost::system::error_code) { take_arrivals(); });
    is_watching_ = true;
  }

  void take_arrivals() {
    const std::lock_guard lock(mutex_);
    is_watching_ = false;
    if (waiting_ == 0) return;
    std::array<ready_set::Arrival, ready_set::max_arrivals> room;  // Only what was written is read.
    for (const auto [owner, is_last] : ready_set::take(set_.native_handle(), room)) {
      SlowReader& reader = *static_cast<SlowReader*>(owner);
      if (reader.is_waiting_) prefetch_list(reader.footprint_);
      reader.has_last_arrival_ |= is_last;
      if (!end_wait(reader)) reader.has_arrival_ = true;
    }
    watch_set();
  }

  std::mutex mutex_;
  asio::posix::basic_stream_descriptor<InContext> set_;  // Open while it has members.
  std::list<SlowReader*> members_;
  std::size_t waiting_ = 0;
  bool is_watching_ = false;
};

SlowReader::SlowReader(Connection& connection, const asio::any_io_executor& executor)
    : crowd_(&asio::use_service<Crowd>(asio::query(executor, asio::execution::context))),
      connection_(&connection),
      executor_(executor) {
  ++crowd_->size;
}

SlowReader::~SlowReader() {
  --crowd_->size;
  if (socket_ < 0) return;
  crowd_->remove(*this);
  connection_->take_back(protocol_, socket_);
}

bool SlowReader::join() {
  if (crowd_->size.load(std::memory_order_relaxed) < crowd ||
      !crowd_->add(*this, connection_->descriptor()))
    return false;
  socket_ = connection_->descriptor();
  protocol_ = connection_->lend();
  return true;
}

void SlowReader::read(const asio::any_io_executor& executor, asio::cancellation_slot slot,
                      detail::UniqueCallback then) {
  if (executor != executor_) executor_ = executor;
  if (slot.is_connected()) slot.assign([this](asio::cancellation_type) { crowd_->cancel(*this); });
  if (const Survey* survey = std::exchange(survey_, nullptr);
      survey != nullptr && survey == Survey::current())
    footprint_ = survey->footprint();
  then_ = std::move(then);
  crowd_->wait(*this);
}

void SlowReader::wake() {
  asio::post(executor_, [this] { complete(); });
}

void SlowReader::complete() {
  prefetch(footprint_);
  const asio::mutable_buffer room = connection_->prepare_read();
  boost::system::error_code error;
  const std::size_t size =
      ready_set::read(socket_, {static_cast<char*>(room.data()), room.size()}, error);
  was_full_ = size == room.size();
  if (size > 0 || error != asio::error::would_block) connection_->read_completed(error, size);
  // By then a stream has settled down, and the count comes round again in case it changes.
  if (++reads_ != 4) return then_();
  Survey survey;
  survey_ = &survey;
  note_use(*connection_);
  note_bytes(room.data(), size);
  then_();  // It may destroy this, so the next `read()` takes the result.
}

}  // namespace cochat::transport
