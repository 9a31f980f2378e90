#include "wire/responses/item_table.hpp"

#include "base/json_access.hpp"

namespace cochat::wire::responses {

ItemKind kind_of_item(const JsonNode* wire) noexcept {
  const std::string_view type = text_of(member(wire, "type"));
  if (type == "message") return ItemKind::message;
  if (type == "reasoning") return ItemKind::reasoning;
  return is_one_of(type, {"function_call", "custom_tool_call"}) ? ItemKind::call : ItemKind::other;
}

Item& ItemTable::add(const ItemName& name) {
  turn_->hold(sizeof(Item));
  Item& item = items_.emplace_back();
  item.kind = name.kind;
  item.id = name.id;
  // A gap in the positions shows later that an item is missing.
  item.position = std::max<std::size_t>(
      next_position_, std::clamp<std::int64_t>(name.index.value_or(0), 0, 1 << 30));
  next_position_ = item.position + 1;

  shelf(name.kind).items.push_back(&item);
  enter(item, name);
  return item;
}

/// Makes `item` known by the id and the index in `name`.
void ItemTable::enter(Item& item, const ItemName& name) {
  constexpr std::size_t map_nodes = 256;
  turn_->hold(map_nodes + 2 * name.id.size());
  recent_ = nullptr;
  Shelf& place = shelf(name.kind);
  if (!name.id.empty()) place.by_id[std::string(name.id)] = &item;
  if (name.index) place.by_index[*name.index] = &item;
}

void ItemTable::set_call_id(Item& item, std::string_view call_id) {
  turn_->hold(2 * call_id.size());
  recent_ = nullptr;
  item.call_id = call_id;
  shelf(item.kind).by_id[item.call_id] = &item;
}

Item* ItemTable::find_by_id(const ItemName& name) const {
  const auto& by_id = shelf(name.kind).by_id;
  const auto known_as = [&](std::string_view id) {
    const auto found = by_id.find(id);
    return found != by_id.end() ? found->second : nullptr;
  };
  Item* const item = known_as(name.id);
  if (name.call_id.empty() || (item != nullptr && item->call_id == name.call_id)) return item;
  Item* const call = known_as(name.call_id);
  return call != nullptr ? call : item;
}

Item* ItemTable::find_by_place(const ItemName& name) const {
  const Shelf& place = shelf(name.kind);
  if (!name.index) return place.items.empty() ? nullptr : place.items.back();
  const auto found = place.by_index.find(*name.index);
  return found != place.by_index.end() && !found->second->is_finished ? found->second : nullptr;
}

Item& ItemTable::search(const ItemName& name) {
  Item* item = find_by_id(name);
  if (item != nullptr && name.call_id.empty() && item->id == name.id) recent_ = item;
  if (item == nullptr) item = find_by_place(name);
  return item != nullptr ? *item : add(name);
}

Item& ItemTable::find_to_begin(const ItemName& name, std::string_view tool) {
  Item* item = find_by_id(name);
  if (item == nullptr && name.index) item = find_by_place(name);
  const bool is_known =
      item != nullptr &&
      (item->call_id.empty()
           ? !item->was_added && !item->is_finished
           : item->call_id == name.call_id && (tool.empty() || is_one_of(item->name, {"", tool})));
  if (is_known) {
    enter(*item, name);
  } else {
    item = &add(name);
  }
  item->was_added = true;
  return *item;
}

Item& ItemTable::find_to_finish(const ItemName& name) {
  if (Item* item = find_by_id(name)) {
    if (!item->is_finished || name.call_id.empty() || name.call_id == item->call_id) return *item;
  }
  Item* item = find_by_place(name);
  const bool is_another = item == nullptr || item->is_finished ||
                          (!name.index && !name.call_id.empty() && !item->call_id.empty());
  return is_another ? add(name) : *item;
}

}  // namespace cochat::wire::responses
