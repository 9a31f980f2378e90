#pragma once

#include "base/json_writer.hpp"
#include "wire/dialect.hpp"

namespace cochat::wire::gemini {

/// Google's `generateContent`.
extern const Dialect dialect;
extern const Dialect vertex_dialect;

inline constexpr std::string_view model_prefix = "models/";

/// The name of `model` in a body, whether it has the prefix or not.
inline std::string resource_name(std::string_view model) {
  return std::string(model.starts_with(model_prefix) ? "" : model_prefix).append(model);
}

/// Google takes a member's name in snake case too.
std::string camel_case(std::string_view name);

// The item of a text, thought or server tool is its part, less the text of the answer. A call's
// signature is an item of reasoning before the call, so it lasts wherever reasoning does:
//
//   {"thoughtSignature": SIGNATURE, "signs": THE CALL'S ID}

inline constexpr std::string_view signature_member = "thoughtSignature";
inline constexpr std::string_view signed_call_member = "signs";

EncodedRequest encode_request(ChatRequest& request, const RequestStyle& style, Operation operation);
/// Adds `systemInstruction` and `contents` to `body`, which writes to `out`.
void add_conversation(JsonWriter& body, std::string& out, std::span<const Message> messages);

std::unique_ptr<AnswerDecoder> make_decoder(const Limits& limits, const Expectation& expected);

std::string encode_embed(const EmbedRequest& request, std::span<const std::string> texts);
Dialect::EmbedRoute route_vertex_embed(std::string_view model);
std::string encode_vertex_embed(const EmbedRequest& request, std::span<const std::string> texts);
// These read the replies of both services.
Embeddings decode_embed(const JsonNode& body, std::size_t count);
std::vector<ModelInfo> decode_models(const JsonNode& body);

}  // namespace cochat::wire::gemini
