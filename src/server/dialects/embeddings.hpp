#pragma once

#include <boost/json/value.hpp>
#include <cochat/embeddings.hpp>
#include <cstddef>
#include <string>

namespace cochat::wire {

/// How a caller wants its vectors.
enum class VectorForm { numbers, base64 };

/// What the body of a caller's `POST /embeddings` asks for.
struct EmbedCall {
  EmbedRequest request;
  VectorForm form = VectorForm::numbers;
};

/// Throws an `Error` of kind `invalid_request` that names a bad member.
EmbedCall decode_embed_call(const boost::json::value& wire);

/// The body of the reply. It takes at most `max_encoded_size()` bytes, even while it is written.
std::string encode_embeddings(const Embeddings& embeddings, VectorForm form);
std::size_t max_encoded_size(const Embeddings& embeddings, VectorForm form) noexcept;

}  // namespace cochat::wire
