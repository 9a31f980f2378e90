#include "server/memory_budget.hpp"

#include <string>
#include <utility>

#include "server/error_reply.hpp"

namespace cochat::server {

void Reservation::resize(std::size_t bytes) {
  if (!budget_ || bytes == size_) return;
  std::size_t used = budget_->used.load();
  do {
    if (bytes > budget_->limit - (used - size_)) {
      throw overloaded("the call would pass the server's memory budget of " +
                       std::to_string(budget_->limit) + " bytes");
    }
  } while (!budget_->used.compare_exchange_weak(used, used - size_ + bytes));
  size_ = bytes;
}

void Reservation::release() noexcept {
  if (budget_) budget_->used -= std::exchange(size_, 0);
}

}  // namespace cochat::server
