#include "wire/operations/operations.hpp"

#include <cochat/json.hpp>

#include "base/errors.hpp"
#include "base/json_access.hpp"
#include "base/memory.hpp"
#include "values/usage_report.hpp"
#include "wire/gemini/dialect.hpp"
#include "wire/reply/usage_decoder.hpp"
#include "wire/request/settings.hpp"
#include "wire/turn/turn_decoder.hpp"

namespace cochat::wire::gemini {
namespace {

json::object content_of(std::string_view text) {
  return {{"parts", json::array(1, json::object{{"text", text}})}};
}

/// They are repeated for each text, and so is the model's name.
json::object embed_settings(const EmbedRequest& request) {
  constexpr std::size_t max_bytes = 8192;
  json::object settings;
  for (const auto& [written, value] : request.extra) {
    const std::string name = camel_case(written);
    if (name == "user") continue;  // OpenAI's, on which no vector depends.
    if (!is_one_of(name, {"taskType", "title", "outputDimensionality", "autoTruncate"}))
      throw param_error(excerpt(written),
                        "Gemini's embeddings take no \"" + excerpt(written) + '"');
    settings[name] = value;
  }
  if (request.model.size() + weight_of(settings) > max_bytes)
    throw request_error("the model's name and the settings of embeddings are over 8 KiB");
  if (request.dimensions) set_default(settings, "outputDimensionality", *request.dimensions);
  return settings;
}

const JsonNode* values_of(const JsonNode& item) {
  const JsonNode* nested = member(&item, "embeddings");  // In a prediction.
  return member(nested != nullptr ? nested : &item, "values");
}

}  // namespace

std::string encode_embed(const EmbedRequest& request, std::span<const std::string> texts) {
  json::object each = embed_settings(request);
  each["model"] = resource_name(request.model);
  json::object body;
  for (const std::string& text : texts) {
    each["content"] = content_of(text);
    array_in(body["requests"]).emplace_back(each);
  }
  return to_json(std::move(body));
}

Dialect::EmbedRoute route_vertex_embed(std::string_view model) {
  constexpr std::string_view predict = "/publishers/google/models/{model}:predict";
  if (model.ends_with("gemini-embedding-001")) return {predict, 1};
  if (!contains_any(model, {"gemini", "maas"})) return {predict, 250};
  return {"/publishers/google/models/{model}:embedContent", 1};
}

std::string encode_vertex_embed(const EmbedRequest& request, std::span<const std::string> texts) {
  json::object settings = embed_settings(request);
  json::object body;
  if (route_vertex_embed(request.model).path.ends_with(":embedContent")) {
    body["content"] = content_of(texts.front());
    if (!settings.empty()) body["embedContentConfig"] = std::move(settings);
    return to_json(std::move(body));
  }
  json::object each;  // An instance has these two, the first under another name.
  for (const auto& [name, sent] : {std::pair{"taskType", "task_type"}, {"title", "title"}}) {
    if (const json::value* value = member(settings, name)) each[sent] = *value;
    settings.erase(name);
  }
  for (const std::string& text : texts) {
    each["content"] = text;
    array_in(body["instances"]).emplace_back(each);
  }
  if (!settings.empty()) body["parameters"] = std::move(settings);
  return to_json(std::move(body));
}

Embeddings decode_embed(const JsonNode& body, std::size_t count) {
  std::span<const JsonNode> items = items_of(member(&body, "embeddings"));
  if (items.empty()) items = items_of(member(&body, "predictions"));
  if (const JsonNode* only = member(&body, "embedding")) items = {only, 1};
  Embeddings result = decode_vectors(body, items, count, values_of);
  const auto add_tokens = [&](const JsonNode* holder, std::string_view name) {
    if (const auto tokens = count_in({member(holder, name)}))
      values::add_usage(result.usage, Usage(*tokens, 0));
  };
  for (const JsonNode& item : items)
    add_tokens(member(member(&item, "embeddings"), "statistics"), "token_count");
  if (!result.usage) add_tokens(member(&body, "usageMetadata"), "promptTokenCount");
  return result;
}

std::vector<ModelInfo> decode_models(const JsonNode& body) {
  const JsonNode* list = member(&body, "models");
  if (list == nullptr) list = member(&body, "publisherModels");
  const bool is_empty_page = body.is_object() && !has_other_members(body, {"nextPageToken"});
  if (list == nullptr && !is_empty_page) reject_reply(body, dialect);
  std::vector<ModelInfo> models;
  for (const JsonNode& entry : items_of(list)) {
    const std::string_view name = text_of(member(&entry, "name"));
    const std::string_view id = name.substr(name.rfind('/') + 1);
    if (!id.empty()) models.emplace_back(std::string(id)).owned_by = "google";
  }
  return models;
}

}  // namespace cochat::wire::gemini
