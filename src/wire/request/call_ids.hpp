#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>

namespace cochat::wire {

/// An id of at most `max_size` characters for the call whose id is `id`, and that is the
/// `repeat`th to have it: a clean prefix and a hash.
std::string substitute_call_id(std::string_view id, std::size_t max_size, std::size_t repeat = 0);

/// Gives the calls and results of one request, asked for in their order, ids that a service takes.
/// An id depends only on the messages before it, so it is the same on every turn.
class CallIds {
 public:
  /// If `is_strict`, ids are unique, and made of letters, digits, `_` and `-`.
  CallIds(std::size_t max_size, bool is_strict) : max_size_(max_size), is_strict_(is_strict) {}

  /// Comes before the calls of each assistant's message.
  void begin_turn() noexcept { ++turn_; }
  std::string of_call(const std::string& id);
  std::string of_result(const std::string& id);

 private:
  struct Uses {
    std::size_t turn = 0;
    std::size_t calls = 0;
    std::size_t results = 0;
  };

  std::string sendable(const std::string& id, std::size_t repeat) const;

  std::size_t max_size_;
  bool is_strict_;
  std::size_t turn_ = 0;
  std::map<std::string, Uses> uses_;
};

}  // namespace cochat::wire
