#include <boost/endian/conversion.hpp>
#include <cochat/error.hpp>
#include <cochat/json.hpp>
#include <limits>

#include "base/base64.hpp"
#include "base/errors.hpp"
#include "base/json_access.hpp"
#include "base/json_writer.hpp"
#include "wire/errors/errors.hpp"
#include "wire/operations/operations.hpp"
#include "wire/reply/usage_decoder.hpp"

namespace cochat::wire {
namespace {

/// Empty if `text` is not little-endian floats in base64.
std::vector<float> unpacked_floats(std::string_view text) try {
  const std::string bytes = from_base64(text);
  std::vector<float> vector(bytes.size() % 4 == 0 ? bytes.size() / 4 : 0);
  const auto* next = reinterpret_cast<const unsigned char*>(bytes.data());
  for (float& number : vector) {
    number = boost::endian::endian_load<float, 4, boost::endian::order::little>(next);
    next += 4;
  }
  return vector;
} catch (const Error&) {
  return {};
}

/// Empty unless `value` is a vector of finite numbers.
std::vector<float> vector_in(const JsonNode* value) {
  std::vector<float> vector = unpacked_floats(text_of(value));
  vector.reserve(items_of(value).size());
  for (const JsonNode& item : items_of(value)) {
    const std::optional<double> number = number_of(&item);
    if (!number || std::abs(*number) > std::numeric_limits<float>::max()) return {};
    vector.push_back(static_cast<float>(*number));
  }
  if (!std::ranges::all_of(vector, [](float number) { return std::isfinite(number); })) return {};
  return vector;
}

}  // namespace

std::string encode_embed_request(const EmbedRequest& request, std::span<const std::string> texts) {
  if (request.extra.contains("input")) {
    throw request_error("the input of embeddings goes in texts, not in extra");
  }
  std::string body;
  JsonWriter writer(body, &request.extra);
  writer.add_text("model", request.model);
  writer.add_array("input", texts, append_json<std::string>);
  writer.add("dimensions", request.dimensions);
  writer.add("encoding_format", "base64");  // A quarter of the size. Some servers ignore it.
  writer.close();
  return body;
}

Embeddings decode_vectors(const JsonNode& body, std::span<const JsonNode> items, std::size_t count,
                          const JsonNode* (*vector_of)(const JsonNode&)) {
  if (items.empty()) {
    if (std::optional<Error> error = find_error(body)) throw *error;
    throw reply_error("the reply has no embeddings; the base URL may be wrong: " +
                      excerpt(json_of(body)));
  }
  if (items.size() != count) {
    throw reply_error("the reply has " + std::to_string(items.size()) + " embeddings for " +
                      std::to_string(count) + " texts");
  }
  Embeddings result;
  result.vectors.resize(count);
  for (std::size_t place = 0; place < count; ++place) {
    const auto flaw = [place](const char* what) {
      return reply_error("embedding " + std::to_string(place) + ' ' + what);
    };
    const auto index =
        static_cast<std::size_t>(integer_of(member(&items[place], "index")).value_or(place));
    if (index >= count || !result.vectors[index].empty()) throw flaw("has a wrong index");
    result.vectors[index] = vector_in(vector_of(items[place]));
    if (result.vectors[index].empty()) throw flaw("is not a vector of finite numbers");
  }
  return result;
}

Embeddings decode_embeddings(const JsonNode& body, std::size_t count) {
  Embeddings result =
      decode_vectors(body, items_of(member(&body, "data")), count,
                     [](const JsonNode& item) { return member(&item, "embedding"); });
  result.model = text_of(member(&body, "model"));
  result.usage = decode_usage(member(&body, "usage"));
  return result;
}

}  // namespace cochat::wire
