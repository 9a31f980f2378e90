#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/hash.hpp"
#include "base/text.hpp"

namespace cochat::wire {

/// Joins a surrogate pair whose halves end one piece of a text and start the next, as servers that
/// count in UTF-16 send them. It works on strings from `parse_leniently`.
class PieceJoiner {
 public:
  bool is_holding() const noexcept { return held_ != 0; }

  /// What can be given out after `piece`, as valid UTF-8. It lies in `piece` or in `buffer`.
  std::string_view join(std::string_view piece, std::string& buffer) {
    return held_ == 0 && piece.find('\xED') == std::string_view::npos ? piece : mend(piece, buffer);
  }

  /// U+FFFD if a half is held, for a text that has ended.
  std::string_view flush() noexcept {
    return std::exchange(held_, 0) != 0 ? replacement_character : "";
  }

 private:
  std::string_view mend(std::string_view piece, std::string& buffer);
  char32_t held_ = 0;
};

/// Enough of a text that was given out to tell whether another starts with it.
class GivenText {
 public:
  bool empty() const noexcept { return size_ == 0; }
  std::size_t size() const noexcept { return size_; }

  void add(std::string_view text) noexcept {
    size_ += text.size();
    hash_ = stable_hash(text, hash_);
  }

  /// What `whole` has beyond this text, if it starts with it.
  std::optional<std::string_view> rest_of(std::string_view whole) const noexcept {
    if (whole.size() < size_ || stable_hash(whole.substr(0, size_)) != hash_) return std::nullopt;
    return whole.substr(size_);
  }

 private:
  std::size_t size_ = 0;
  std::uint64_t hash_ = empty_hash;
};

}  // namespace cochat::wire
