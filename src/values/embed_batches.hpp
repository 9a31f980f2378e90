#pragma once

#include <cochat/embeddings.hpp>
#include <cochat/error.hpp>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "values/request_weight.hpp"

namespace cochat::values {

/// The size of all its texts.
std::size_t text_bytes(const EmbedRequest& request) noexcept;

/// The texts of each HTTP request that `request` takes. Throws an `Error` of kind
/// `invalid_request` for a setting that no backend can take.
std::vector<std::span<const std::string>> batches_of(const EmbedRequest& request);

/// Checks that the vectors of `count` texts have one length, and fit `max_bytes` together. The
/// first tells their size, before the rest are paid for.
class VectorCheck {
 public:
  VectorCheck(std::size_t count, std::size_t max_bytes) : count_(count), max_bytes_(max_bytes) {}

  /// Throws an `Error` of kind `malformed` or `limit`.
  void add(const Embeddings& part);
  /// About how many bytes all the vectors will hold, or 0 before the first.
  std::size_t weight() const noexcept {
    return dimensions_ == 0 ? 0 : weight_of_vectors(count_, dimensions_);
  }

 private:
  std::size_t count_;
  std::size_t max_bytes_;
  std::size_t dimensions_ = 0;
};

inline constexpr std::string_view no_embeddings_code = "no_embeddings";

/// The error of a backend that can embed nothing. A router tries another.
Error no_embeddings_error(std::string_view message);

}  // namespace cochat::values
