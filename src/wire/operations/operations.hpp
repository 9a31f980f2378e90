#pragma once

#include <boost/json/value.hpp>
#include <cochat/embeddings.hpp>
#include <cochat/model_info.hpp>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace cochat::wire {

/// The body of `POST /embeddings` for `texts`, with the settings of `request`.
std::string encode_embed_request(const EmbedRequest& request, std::span<const std::string> texts);

/// Reads the reply to `count` texts, whose vectors are in base64 or plain numbers. Throws the
/// `Error` in it, or one of kind `malformed`.
Embeddings decode_embeddings(const boost::json::value& body, std::size_t count);

/// That for the vectors alone, one of which is in each of `items`, which are in `body`.
Embeddings decode_vectors(const boost::json::value& body, std::span<const boost::json::value> items,
                          std::size_t count,
                          const boost::json::value* (*vector_of)(const boost::json::value& item));

/// The count of tokens in the member `name` of a reply. It throws as those do.
std::int64_t decode_token_count(const boost::json::value& body, std::string_view name);

/// Reads the body of `GET /models`. Throws the `Error` in it, or one of kind `malformed`.
std::vector<ModelInfo> decode_model_list(const boost::json::value& body);

}  // namespace cochat::wire
