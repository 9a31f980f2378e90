#pragma once

#include <boost/json/fwd.hpp>
#include <cstdint>
#include <string_view>

namespace cochat::inline base {

inline constexpr std::uint64_t empty_hash = 0xcbf29ce484222325;

/// 64-bit FNV-1a of `bytes`, following those whose hash is `hash`. Stored files depend on it.
constexpr std::uint64_t stable_hash(std::string_view bytes,
                                    std::uint64_t hash = empty_hash) noexcept {
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return hash;
}

/// The hash from which `stable_hash()` of `bytes` comes to `hash`.
constexpr std::uint64_t stable_hash_before(std::string_view bytes, std::uint64_t hash) noexcept {
  constexpr std::uint64_t inverse_of_prime = 0xce965057aff6957b;
  for (; !bytes.empty(); bytes.remove_suffix(1))
    hash = (hash * inverse_of_prime) ^ static_cast<unsigned char>(bytes.back());
  return hash;
}

/// A hash of texts and JSON in which the order and spelling of an object's members do not count. It
/// takes eight bytes at a time. Stored turns depend on it.
class ContentHash {
 public:
  ContentHash& add_number(std::uint64_t number) noexcept {
    value_ = (value_ ^ number) * 0x9e3779b97f4a7c15;
    value_ ^= value_ >> 32;
    return *this;
  }
  ContentHash& add_text(std::string_view text) noexcept;
  ContentHash& add_json(const boost::json::value& value) noexcept;
  ContentHash& add_members(const boost::json::object& members,
                           std::string_view ignored = "") noexcept;

  std::uint64_t value() const noexcept { return value_; }

 private:
  std::uint64_t value_ = empty_hash;
};

}  // namespace cochat::inline base
