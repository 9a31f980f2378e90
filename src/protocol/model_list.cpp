#include "protocol/model_list.hpp"

#include "protocol/error_decoder.hpp"
#include "protocol/json_access.hpp"
#include "protocol/json_repair.hpp"
#include "protocol/utf8.hpp"

namespace cochat::protocol {

std::vector<ListedModel> decode_model_list(std::string_view body, const Limits& limits) {
  ParsedJson parsed = parse_leniently(body, limits.json_depth);
  replace_surrogates(parsed.value);
  if (std::optional<Error> error = find_error(parsed.value)) throw *error;
  // Together sends the bare array, and Ollama sends null when it has no model.
  const json::object* wrapper = parsed.value.if_object();
  const json::value* list = wrapper != nullptr ? wrapper->if_contains("data") : &parsed.value;
  if (wrapper != nullptr && list != nullptr && list->is_null()) return {};
  if (list == nullptr || !list->is_array()) {
    throw Error(ErrorKind::malformed,
                "the reply is not a list of models; the base URL may be wrong: " + excerpt(body));
  }
  std::vector<ListedModel> models;
  for (const json::value& entry : list->get_array()) {
    const std::string_view id = text_of(member(&entry, "id"));
    if (id.empty()) continue;
    models.push_back({std::string(id), std::string(text_of(member(&entry, "owned_by"))),
                      integer_of(member(&entry, "created")).value_or(0)});
  }
  return models;
}

}  // namespace cochat::protocol
