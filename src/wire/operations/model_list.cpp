#include <cochat/json.hpp>

#include "base/errors.hpp"
#include "base/json_access.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "wire/errors/errors.hpp"
#include "wire/operations/operations.hpp"

namespace cochat::wire {

std::vector<ModelInfo> decode_model_list(const JsonNode& body) {
  if (std::optional<Error> error = find_error(body)) throw *error;
  // Together sends the bare array, and Ollama sends null when it has no model.
  const JsonNode* list = body.is_object() ? body.find("data") : &body;
  if (body.is_object() && list != nullptr && list->is_null()) return {};
  if (list == nullptr || !list->is_array()) {
    throw reply_error("the reply is not a list of models; the base URL may be wrong: " +
                      excerpt(json_of(body)));
  }
  std::vector<ModelInfo> models;
  for (const JsonNode& entry : list->get_array()) {
    const std::string_view id = text_of(member(&entry, "id"));
    if (id.empty()) continue;
    ModelInfo& model = models.emplace_back(std::string(id));
    model.owned_by = text_of(member(&entry, "owned_by"));
    model.created = integer_of(member(&entry, "created")).value_or(0);
    const auto date = parse_date(text_of(member(&entry, "created_at")));  // Anthropic.
    if (date && model.created == 0) model.created = date->time_since_epoch().count();
  }
  return models;
}

}  // namespace cochat::wire
