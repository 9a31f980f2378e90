#pragma once

#include <algorithm>
#include <boost/json/storage_ptr.hpp>
#include <utility>

#include "base/memory.hpp"

namespace cochat::wire {

/// While it lives, what this thread makes in `storage()` is charged to an account beforehand. That
/// JSON may outlive it, as a request's source does, and is then ordinary memory.
class JsonCharge {
 public:
  explicit JsonCharge(std::shared_ptr<MemoryAccount> account)
      : held_(std::move(account)), outer_(std::exchange(current, &held_)) {}
  JsonCharge(const JsonCharge&) = delete;
  JsonCharge& operator=(const JsonCharge&) = delete;
  ~JsonCharge() { current = outer_; }

  static boost::json::storage_ptr storage() {
    static auto* const account = new ThreadAccount;  // Values may outlive any static object.
    return &account->resource;
  }

 private:
  struct ThreadAccount final : MemoryAccount {
    void take(std::size_t bytes) override {
      if (current != nullptr) current->resize(current->size() + bytes);
    }
    void give_back(std::size_t bytes) noexcept override {
      if (current != nullptr) current->resize(current->size() - std::min(bytes, current->size()));
    }

    ChargedResource resource{*this};
  };

  static inline thread_local Reservation* current = nullptr;
  Reservation held_;
  Reservation* outer_;
};

}  // namespace cochat::wire
