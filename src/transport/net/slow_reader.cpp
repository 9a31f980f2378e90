#include "transport/net/slow_reader.hpp"

#include <array>
#include <atomic>
#include <boost/asio/execution_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/system/system_error.hpp>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "platform/ready_set.hpp"

namespace cochat::transport {

using platform::ReadySet;

/// The slow readers of one context. It waits for the set, and so counts as work, only while one of
/// them waits.
class SlowReader::Crowd final : public asio::execution_context::service {
 public:
  static inline asio::execution_context::id id;

  explicit Crowd(asio::execution_context& context) : service(context) {}

  /// Those who could join.
  std::atomic<std::size_t> size = 0;

  bool add(SlowReader& reader, platform::SocketHandle socket) {
    const std::lock_guard lock(mutex_);
    reader.place_ = members_.insert(members_.end(), &reader);
    if (!set_) set_ = ReadySet::open(context());
    if (set_ && !set_->add(socket, &reader)) return true;
    forget(reader);
    return false;
  }

  void remove(SlowReader& reader) noexcept {
    const std::lock_guard lock(mutex_);
    if (set_) set_->remove(reader.socket_);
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
    if (end_wait(reader) && waiting_ == 0 && set_) set_->cancel();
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
    if (event != asio::execution_context::fork_child || !set_) return;
    set_.reset();
    set_ = ReadySet::open(context());
    for (SlowReader* each : members_) {
      const boost::system::error_code error =
          set_ ? set_->add(each->socket_, each) : asio::error::no_descriptors;
      if (error) throw boost::system::system_error(error, "epoll");
    }
  }

  void forget(SlowReader& reader) noexcept {
    members_.erase(reader.place_);
    if (members_.empty()) set_.reset();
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
    set_->async_wait([this] { take_arrivals(); });
    is_watching_ = true;
  }

  void take_arrivals() {
    const std::lock_guard lock(mutex_);
    is_watching_ = false;
    if (waiting_ == 0) return;
    std::array<ReadySet::Arrival, ReadySet::max_arrivals> room;  // Only what was written is read.
    for (const auto [owner, is_last] : set_->take(room)) {
      SlowReader& reader = *static_cast<SlowReader*>(owner);
      if (reader.is_waiting_) prefetch_list(reader.footprint_);
      reader.has_last_arrival_ |= is_last;
      if (!end_wait(reader)) reader.has_arrival_ = true;
    }
    watch_set();
  }

  std::mutex mutex_;
  std::unique_ptr<ReadySet> set_;  // Only while it has members.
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
  if (socket_ == platform::no_socket) return;
  crowd_->remove(*this);
  connection_->take_back(protocol_, socket_);
}

bool SlowReader::join() {
  if (!ReadySet::exists || crowd_->size.load(std::memory_order_relaxed) < crowd ||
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
      ReadySet::read(socket_, {static_cast<char*>(room.data()), room.size()}, error);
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
