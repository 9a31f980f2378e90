#pragma once

#include <cochat/embeddings.hpp>
#include <cochat/model_info.hpp>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "base/json_node.hpp"

namespace cochat::wire {

/// The body of `POST /embeddings` for `texts`, with the settings of `request`.
std::string encode_embed_request(const EmbedRequest& request, std::span<const std::string> texts);

/// Reads the reply to `count` texts, whose vectors are in base64 or plain numbers. Throws the
/// `Error` in it, or one of kind `malformed`.
Embeddings decode_embeddings(const JsonNode& body, std::size_t count);

/// That for the vectors alone, one of which is in each of `items`, which are in `body`.
Embeddings decode_vectors(const JsonNode& body, std::span<const JsonNode> items, std::size_t count,
                          const JsonNode* (*vector_of)(const JsonNode& item));

/// The count of tokens in the member `name` of a reply. It throws as those do.
std::int64_t decode_token_count(const JsonNode& body, std::string_view name);

/// Reads the body of `GET /models`. Throws the `Error` in it, or one of kind `malformed`.
std::vector<ModelInfo> decode_model_list(const JsonNode& body);

}  // namespace cochat::wire
