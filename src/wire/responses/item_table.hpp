#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json_node.hpp"
#include "wire/reply/piece_joiner.hpp"
#include "wire/turn/turn_builder.hpp"

namespace cochat::wire::responses {

enum class ItemKind : unsigned char { message, reasoning, call, other };

ItemKind kind_of_item(const JsonNode* wire) noexcept;

/// Which of an item's texts is meant.
enum class TextKind : unsigned char { content, refusal, summary, raw_reasoning, arguments };

/// What is known of one output item.
struct Item {
  struct Text {
    GivenText whole;
    GivenText part;
    std::optional<std::int64_t> part_index;
    PieceJoiner joiner;
  };

  ItemKind kind = ItemKind::other;
  std::size_t position = 0;
  std::string id;
  std::string phase;
  bool was_added = false;  ///< By its own event, which may come late.
  bool has_begun = false;  ///< For an item of another kind: whether the turn has been told of it.
  bool is_finished = false;

  Text text;  ///< Its content, reasoning or arguments.
  Text refusal;
  std::optional<TextKind> source;  ///< Reasoning is taken in the form that comes first.
  std::size_t begin = 0;           ///< Where its text lies in the content.
  std::size_t end = 0;
  std::size_t annotation_count = 0;
  bool has_logprobs = false;

  std::optional<int> call_index;
  std::string call_id;
  std::string name;
  std::string arguments;  ///< Or its input, if it is custom.
  bool is_custom = false;
  bool has_all_arguments = false;  ///< They are whole, and were declared done.
  bool was_cut = false;
};

/// How an event names its item. Any of it may be missing.
struct ItemName {
  ItemKind kind;
  std::string_view id;
  std::string_view call_id;
  std::optional<std::int64_t> index;
};

/// The items of one answer. Copilot changes their ids with every event, and llama.cpp sends no
/// indexes, so there are several ways to find one.
class ItemTable {
 public:
  /// What it holds is counted by `turn`, which must outlive it.
  explicit ItemTable(TurnBuilder& turn) : turn_(&turn) {}

  Item& add(const ItemName& name);
  /// Makes `item` known by its `call_id`.
  void set_call_id(Item& item, std::string_view call_id);

  Item* find_by_id(const ItemName& name) const;
  /// The item that an event belongs to, which may be a new one.
  Item& find(const ItemName& name) {
    const bool is_recent = recent_ != nullptr && name.call_id.empty() &&
                           recent_->kind == name.kind && recent_->id == name.id;
    return is_recent ? *recent_ : search(name);
  }
  /// The same for the event that adds an item, which for a call is of the tool `tool`.
  Item& find_to_begin(const ItemName& name, std::string_view tool);
  /// The same for an event that holds a finished item.
  Item& find_to_finish(const ItemName& name);

  /// In the order in which they began.
  const std::vector<Item*>& of_kind(ItemKind kind) const { return shelf(kind).items; }
  std::deque<Item>& all() noexcept { return items_; }

 private:
  struct Shelf {
    std::vector<Item*> items;
    std::map<std::string, Item*, std::less<>> by_id;
    std::map<std::int64_t, Item*> by_index;
  };

  Shelf& shelf(ItemKind kind) { return shelves_[static_cast<std::size_t>(kind)]; }
  const Shelf& shelf(ItemKind kind) const { return shelves_[static_cast<std::size_t>(kind)]; }
  void enter(Item& item, const ItemName& name);
  Item& search(const ItemName& name);
  Item* find_by_place(const ItemName& name) const;

  TurnBuilder* turn_;
  std::deque<Item> items_;
  std::array<Shelf, 4> shelves_;
  std::size_t next_position_ = 0;
  Item* recent_ = nullptr;  // Found by its id, and no id has been added since.
};

}  // namespace cochat::wire::responses
