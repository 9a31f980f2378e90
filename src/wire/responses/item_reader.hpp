#pragma once

#include "base/json_node.hpp"
#include "wire/responses/item_table.hpp"

namespace cochat::wire::responses {

/// The tokens in a member `logprobs`.
Logprobs logprobs_in(const JsonNode* list);

/// The arguments of the whole call `wire`, or its input.
std::string arguments_in(const JsonNode& wire);

/// Gives out what the events of an item say, each thing once: the same text may come in deltas,
/// with its part, with its item, and with the response.
class ItemReader {
 public:
  using PartIndex = std::optional<std::int64_t>;

  /// With `is_json`, commentary is reasoning, so that the content parses.
  ItemReader(TurnBuilder& turn, ItemTable& items, bool is_json)
      : turn_(&turn), items_(&items), is_json_(is_json) {}

  /// Takes a message's phase, or a call's id and name, from `wire`, unless they are known. It tells
  /// of the start of a server tool.
  void describe(Item& item, const JsonNode* wire);

  static void begin_part(Item& item, TextKind kind, PartIndex index);
  void add_piece(Item& item, TextKind kind, PartIndex index, std::string_view piece,
                 const Logprobs& logprobs);
  /// Adds what `text` has beyond the pieces of its part. If it differs from them, they stand,
  /// unless they are a call's.
  void finish_part(Item& item, TextKind kind, PartIndex index, std::string_view text);
  void add_annotation(Item& item, const JsonNode* annotation);

  /// Adds what the whole item `wire` has beyond what was given out, likewise.
  void complete(Item& item, const JsonNode& wire);
  /// It is the same for arguments that are equal as JSON.
  std::uint64_t hash_of(std::string_view arguments) const;
  /// Whether `whole` neither continues what was given out of `call`, nor means the same.
  bool contradicts(const Item& call, std::string_view whole) const;
  /// Ends the item as `wire`, which is null if the server never finished it.
  void finish(Item& item, const JsonNode* wire);

 private:
  bool is_aside(const Item& item) const noexcept { return is_json_ && item.phase == "commentary"; }
  void add_to_part(Item& item, TextKind kind, std::string_view text,
                   const Logprobs* logprobs = nullptr);
  void extend(Item& item, TextKind kind, std::string_view whole);
  void give(Item& item, TextKind kind, std::string_view text, const Logprobs* logprobs = nullptr);
  void announce(Item& call, std::string_view id, std::string_view name);
  void end_arguments(Item& call, std::string_view whole);
  void complete_message(Item& item, const JsonNode& wire);
  void finish_message(const Item& item, const JsonNode* wire, json::object members);

  TurnBuilder* turn_;
  ItemTable* items_;
  bool is_json_;
  const Item* last_speaker_ = nullptr;
  std::string buffer_;
};

}  // namespace cochat::wire::responses
