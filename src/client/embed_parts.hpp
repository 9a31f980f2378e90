#pragma once

#include <cochat/backend.hpp>
#include <cstddef>
#include <memory>
#include <optional>
#include <utility>

#include "base/namespaces.hpp"

namespace cochat::client {

struct EmbedCall : EmbedRequest {
  EmbedCall(EmbedRequest request, std::optional<std::size_t> max_bytes)
      : EmbedRequest(std::move(request)), max_bytes(max_bytes) {}

  std::optional<std::size_t> max_bytes;  ///< Set if all the vectors are kept until the end.
};

/// Makes each batch of texts a call of `backend`, so that a router, a limiter and a budget deal
/// with each by itself.
async_generator<Embeddings> embed_in_parts(std::shared_ptr<Backend> backend, EmbedCall call,
                                           CallOptions options);

/// Puts the vectors in order.
asio::awaitable<Embeddings> join_parts(async_generator<Embeddings> parts);

}  // namespace cochat::client
