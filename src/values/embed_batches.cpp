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
  if (request.batch_size == 0 || request.dimensions.value_or(1) < 1) {
    const std::string name = request.batch_size == 0 ? "batch_size" : "dimensions";
    throw param_error(name, name + " must be at least 1");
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

Error no_embeddings_error(std::string_view message) {
  ErrorDetails details;
  details.provider_code = no_embeddings_code;
  return {ErrorKind::invalid_request, message, details};
}

}  // namespace cochat::values
