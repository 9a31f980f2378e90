#include "server/dialects/embeddings.hpp"

#include <array>
#include <boost/endian/conversion.hpp>
#include <charconv>

#include "base/base64.hpp"
#include "base/json_writer.hpp"
#include "wire/request/request_field.hpp"

namespace cochat::wire {
namespace {

/// As in "-1.17549435e-38,".
constexpr std::size_t max_float_size = 16;

std::vector<std::string> texts_to_embed(const RequestField& input) {
  if (input.is_text()) return {std::string(input.text())};
  const std::span<const json::value> items = items_of(input.get());
  if (items.empty()) input.refuse("a string or a list of at least one string");
  if (items[0].is_number() || items[0].is_array()) {
    input.refuse("text, not token ids; with LangChain, set check_embedding_ctx_length=False");
  }
  std::vector<std::string> texts;
  texts.reserve(items.size());
  input.each([&texts](const RequestField& item) { texts.emplace_back(item.required_text()); });
  return texts;
}

/// As a double, it would have twice the digits.
void append_float(std::string& out, float number) {
  if (!std::isfinite(number)) return append_json_number(out, number);
  std::array<char, max_float_size> text{};
  out.append(text.data(), std::to_chars(text.data(), text.data() + text.size(), number).ptr);
}

std::string packed_floats(const std::vector<float>& vector) {
  std::string bytes(4 * vector.size(), '\0');
  auto* next = reinterpret_cast<unsigned char*>(bytes.data());
  for (const float number : vector) {
    boost::endian::endian_store<float, 4, boost::endian::order::little>(next, number);
    next += 4;
  }
  return with_base64("", bytes);
}

}  // namespace

EmbedCall decode_embed_call(const json::value& wire) {
  const RequestField body(&wire);
  EmbedRequest request(std::string(body["model"].text()), {});
  request.texts = texts_to_embed(body["input"]);
  request.dimensions = body["dimensions"].number<int>();
  request.extra = other_members(body.object(), {"model", "input", "dimensions", "encoding_format"});
  const RequestField format = body["encoding_format"];
  if (!is_one_of(format.text(), {"", "float", "base64"})) format.refuse(R"("float" or "base64")");
  return {std::move(request), format.text() == "base64" ? VectorForm::base64 : VectorForm::numbers};
}

std::size_t max_encoded_size(const Embeddings& embeddings, VectorForm form) noexcept {
  const std::size_t per_number = form == VectorForm::base64 ? 6 : max_float_size;
  std::size_t size = 160 + 6 * embeddings.model.size();
  for (const std::vector<float>& vector : embeddings.vectors)
    size += 64 + per_number * vector.size();
  return size;
}

std::string encode_embeddings(const Embeddings& embeddings, VectorForm form) {
  std::string body;
  body.reserve(max_encoded_size(embeddings, form));
  JsonWriter reply(body);
  reply.add("object", "list");
  JsonArrayWriter data = reply.open_array("data");
  for (std::size_t index = 0; index < embeddings.vectors.size(); ++index) {
    JsonWriter item = data.open();
    item.add("object", "embedding");
    item.add("index", index);
    if (form == VectorForm::base64) {
      item.add("embedding", packed_floats(embeddings.vectors[index]));
    } else {
      item.add_array("embedding", embeddings.vectors[index], append_float);
    }
    item.close();
  }
  data.close();
  reply.add("model", embeddings.model);
  // The SDKs' types have both counts, so an unknown one is 0.
  const Usage usage = embeddings.usage.value_or(Usage());
  const std::int64_t tokens = usage.prompt_tokens.value_or(usage.total_tokens.value_or(0));
  JsonWriter counts = reply.open("usage");
  counts.add("prompt_tokens", tokens);
  counts.add("total_tokens", usage.total_tokens.value_or(tokens));
  counts.close();
  reply.close();
  return body;
}

}  // namespace cochat::wire
