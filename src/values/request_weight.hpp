#pragma once

#include <cochat/embeddings.hpp>
#include <cochat/request.hpp>
#include <cstddef>

#include "base/memory.hpp"

namespace cochat::values {

// About how many bytes each value holds.

std::size_t weight_of(const Turn& turn) noexcept;
std::size_t weight_of(const detail::Source& source) noexcept;
std::size_t weight_of(const ChatRequest& request) noexcept;
std::size_t weight_of(const EmbedRequest& request) noexcept;

/// About how many bytes `count` embeddings hold.
inline std::size_t weight_of_vectors(std::size_t count, std::size_t dimensions) noexcept {
  return count * (2 * sizeof(std::vector<float>) + dimensions * sizeof(float));
}

}  // namespace cochat::values
