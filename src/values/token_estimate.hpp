#pragma once

#include <algorithm>
#include <cochat/chunk.hpp>
#include <cochat/error.hpp>
#include <cochat/request.hpp>
#include <cstddef>
#include <cstdint>

namespace cochat::values {

inline constexpr std::size_t bytes_per_token = 3;

constexpr std::int64_t tokens_in(std::size_t bytes) noexcept {
  return static_cast<std::int64_t>((bytes + bytes_per_token - 1) / bytes_per_token);
}

inline int token_limit_of(const ChatRequest& request) {
  return std::max(request.max_tokens.value_or(0), 0);
}

/// What `message` adds to the input, if it is sent whole.
std::int64_t estimate_tokens_of(const Message& message);

/// The input tokens of `request`, erring high: a caller that is told too few shortens its history
/// too late.
std::int64_t estimate_input_tokens(const ChatRequest& request);

/// The input, and the longest answer that `request` allows.
inline std::int64_t estimate_tokens(const ChatRequest& request) {
  return estimate_input_tokens(request) + token_limit_of(request);
}

/// The size of the texts and arguments in `chunk`.
std::size_t output_bytes(const ChatChunk& chunk) noexcept;

/// Whether a call that ends so before any output may still be billed, since a model can think in
/// silence. A failure that the server reports before any output is free.
constexpr bool may_hide_output(ErrorKind kind) noexcept {
  return kind == ErrorKind::cancelled || kind == ErrorKind::timeout || kind == ErrorKind::truncated;
}

/// Works out the usage of an answer whose last report never comes.
class UsageEstimate {
 public:
  explicit UsageEstimate(std::int64_t input_tokens = 0) noexcept : input_tokens_(input_tokens) {}

  void see(const ChatChunk& chunk) noexcept;
  /// What was `reported`, with an estimate of the rest unless that covers the whole answer.
  Usage complete(const std::optional<Usage>& reported) const;

 private:
  std::int64_t input_tokens_;
  std::size_t unreported_bytes_ = 0;
  bool has_ended_ = false;
};

}  // namespace cochat::values
