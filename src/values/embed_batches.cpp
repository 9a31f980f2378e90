#include "values/embed_batches.hpp"

#include "base/errors.hpp"

namespace cochat::values {

std::size_t text_bytes(const EmbedRequest& request) noexcept {
  std::size_t bytes = 0;
  for (const std::string& text : request.texts) bytes += text.size();
  return bytes;
}

std::vector<std::span<const std::string>> batches_of(const EmbedRequest& request) {
  // OpenAI takes 300,000 tokens in a request, and a token has at least one byte.
  constexpr std::size_t max_bytes = std::size_t{256} << 10;
  for (const auto& [name, is_bad] : {std::pair{"batch_size", request.batch_size == 0},
                                     {"concurrency", request.concurrency == 0},
                                     {"dimensions", request.dimensions.value_or(1) < 1}}) {
    if (is_bad) throw param_error(name, std::string(name) + " must be at least 1");
  }
  std::vector<std::span<const std::string>> batches;
  std::size_t bytes = 0;
  for (const std::string& text : request.texts) {
    bytes += text.size();
    if (batches.empty() || batches.back().size() == request.batch_size || bytes > max_bytes) {
      batches.emplace_back(&text, 1);
      bytes = text.size();
    } else {
      batches.back() = {batches.back().data(), batches.back().size() + 1};
    }
  }
  return batches;
}

void VectorCheck::add(const Embeddings& part) {
  for (const std::vector<float>& vector : part.vectors) {
    if (dimensions_ == 0) dimensions_ = vector.size();
    if (vector.size() == dimensions_) continue;
    throw reply_error("the embeddings differ in length: " + std::to_string(dimensions_) + " and " +
                      std::to_string(vector.size()));
  }
  if (dimensions_ * sizeof(float) > max_bytes_ / count_) {
    throw limit_error("the embeddings of all texts", "answer_bytes", max_bytes_);
  }
}

Error no_embeddings_error(std::string_view message) {
  ErrorDetails details;
  details.provider_code = no_embeddings_code;
  return {ErrorKind::invalid_request, message, details};
}

}  // namespace cochat::values
