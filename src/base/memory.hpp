#pragma once

#include <boost/container/pmr/memory_resource.hpp>
#include <boost/json/value.hpp>
#include <cstddef>
#include <memory>

namespace cochat::inline base {

class JsonNode;

/// Keeps count of memory, and may refuse more.
class MemoryAccount {
 public:
  virtual ~MemoryAccount() = default;

  /// Throws to refuse, and then counts nothing.
  virtual void take(std::size_t bytes) = 0;
  virtual void give_back(std::size_t bytes) noexcept = 0;
};

/// Bytes of an account, given back on destruction. Without an account, any size is granted.
class Reservation {
 public:
  explicit Reservation(std::shared_ptr<MemoryAccount> account = nullptr) noexcept
      : account_(std::move(account)) {}
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation() { release(); }

  /// Keeps its size if the account refuses.
  void resize(std::size_t bytes) {
    if (account_ && bytes > size_) account_->take(bytes - size_);
    if (account_ && bytes < size_) account_->give_back(size_ - bytes);
    size_ = bytes;
  }

  void release() noexcept { resize(0); }
  std::size_t size() const noexcept { return size_; }
  const std::shared_ptr<MemoryAccount>& account() const noexcept { return account_; }

 private:
  std::shared_ptr<MemoryAccount> account_;
  std::size_t size_ = 0;
};

/// Charges each block of a JSON tree before it is allocated: "0," in a text is twelve times as much
/// in memory. `account` must outlive it.
class ChargedResource final : public boost::container::pmr::memory_resource {
 public:
  explicit ChargedResource(MemoryAccount& account) noexcept : account_(&account) {}

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override;
  void do_deallocate(void* block, std::size_t bytes, std::size_t alignment) override;
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  MemoryAccount* account_;
};

/// About how many bytes a copy of `value` takes. To tell what decoding it will take, `per_item` is
/// added for each object in an array, which becomes a struct of that size.
std::size_t weight_of(const boost::json::value& value, std::size_t per_item = 0) noexcept;
std::size_t weight_of(const boost::json::object& object, std::size_t per_item = 0) noexcept;
std::size_t weight_of(const JsonNode& value, std::size_t per_item = 0) noexcept;

}  // namespace cochat::inline base
