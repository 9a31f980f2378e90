#include <cochat/detail/ready_queue.hpp>
#include <list>

#include "async/wakeup.hpp"

namespace cochat::detail {

struct ReadyQueue::Shared {
  std::list<std::size_t> ids;
  std::shared_ptr<async::Wakeup> wakeup;
};

ReadyQueue::ReadyQueue(GeneratorControl body) : body_(body), shared_(std::make_shared<Shared>()) {
  shared_->wakeup = std::make_shared<async::Wakeup>(body.executor());
}

void ReadyQueue::watch(GeneratorState& source, std::size_t id) {
  if (!source.is_bound()) source.bind(body_.executor());
  const std::lock_guard lock(source);
  if (source.poll()) return shared_->ids.push_back(id);
  // A cancelled source may settle after the body is gone.
  UniqueCallback queue([weak = std::weak_ptr(shared_), id] {
    const std::shared_ptr<Shared> shared = weak.lock();
    if (!shared) return;
    shared->ids.push_back(id);
    shared->wakeup->notify();
  });
  source.wait(std::move(queue), body_.executor(), {}, GeneratorState::OnCancel::end_stream);
}

std::optional<std::size_t> ReadyQueue::pop() {
  if (shared_->ids.empty()) return std::nullopt;
  const std::size_t id = shared_->ids.front();
  shared_->ids.pop_front();
  return id;
}

asio::awaitable<bool> ReadyQueue::wait(Clock::time_point deadline) {
  return shared_->wakeup->wait(deadline);
}

}  // namespace cochat::detail
