#include "server/dialects/responses/carried_items.hpp"

#include <algorithm>
#include <map>

#include "base/json_access.hpp"
#include "server/dialects/wrapper.hpp"

namespace cochat::wire::responses {
namespace {

bool has_carrying_id(const json::value& item) { return is_wrapper(member(&item, "id")); }

/// A caller who sends an item in full may have edited it, but cannot have improved on its
/// signature.
void restore_own(json::value& item, const json::object& own) {
  if (is_item_reference(item) || text_of(member(own, "type")) == "reasoning") {
    item = own;
  } else if (const json::value* id = member(own, "id")) {
    item.at("id") = *id;
  } else {
    item.get_object().erase("id");
  }
}

}  // namespace

std::string id_carrying(std::string_view item) {
  return wrap_json(std::string(R"({"item":)").append(item) + '}');
}

std::string id_carrying_others(std::string_view items) {
  return wrap_json(std::string(R"({"items":[)").append(items) + "]}");
}

bool is_item_reference(const json::value& item) noexcept {
  const std::string_view type = text_of(member(&item, "type"));
  return type == "item_reference" ||
         (type.empty() && member(&item, "id") != nullptr && member(&item, "role") == nullptr);
}

void restore_carried_items(json::value& body, Reservation& memory) {
  if (std::ranges::none_of(items_of(member(&body, "input")), has_carrying_id)) return;
  json::array& input = body.at("input").get_array();
  json::array items(input.storage());
  std::map<std::string, json::value, std::less<>> others;
  for (json::value& item : input) {
    if (const std::optional<json::value> contents = unwrap(member(&item, "id"), memory)) {
      for (const json::value& other : items_of(member(&*contents, "items")))
        others.emplace(text_of(member(&other, "id")), other);
      const json::value* own = member(&*contents, "item");
      if (own == nullptr || !own->is_object()) continue;
      restore_own(item, own->get_object());
    }
    items.push_back(std::move(item));
  }
  for (json::value& item : items) {
    const auto other =
        is_item_reference(item) ? others.find(text_of(member(&item, "id"))) : others.end();
    // Each is used once, or a short request could become any size.
    if (other != others.end()) item = std::move(others.extract(other).mapped());
  }
  input = std::move(items);
}

}  // namespace cochat::wire::responses
