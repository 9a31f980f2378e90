#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "base/json_node.hpp"
#include "wire/reply/piece_joiner.hpp"
#include "wire/turn/turn_builder.hpp"

namespace cochat::wire::messages {

/// What the text in a delta is a piece of.
enum class PieceKind : unsigned char { text, thinking, input, content };

PieceKind kind_of_piece(const JsonNode* delta) noexcept;
/// The member of a delta that holds such a piece.
std::string_view piece_member(PieceKind kind) noexcept;

/// Gives out what the content blocks of one answer say, and each block as it stops.
class BlockReader {
 public:
  /// An event with no index belongs to the latest block.
  using Index = std::optional<std::int64_t>;

  /// `turn` must outlive it.
  explicit BlockReader(TurnBuilder& turn) : turn_(&turn) {}

  bool has_any() const noexcept { return next_position_ > 0; }
  bool has_open_call() const noexcept;

  void start(Index index, const JsonNode* wire);
  /// `unmended` is `delta` as it came, with any halves of surrogate pairs.
  void add_delta(Index index, const JsonNode* delta, const JsonNode* unmended);
  /// Does that for a delta with nothing but `piece`.
  void add_piece(Index index, PieceKind kind, std::string_view piece);
  void stop(Index index);
  /// Stops a block that is no part of the answer.
  void withdraw(Index index);
  /// Ends the message. Until then, input may still come for a call that has stopped.
  void stop_all();

 private:
  enum class Kind : unsigned char { text, thinking, call, other };

  struct Block {
    Kind kind = Kind::other;
    std::size_t position = 0;
    json::object members;  // With the deltas applied, but for text, thinking and input.
    std::size_t held_bytes = 0;
    PieceJoiner joiner;
    PieceKind joined = PieceKind::text;  // What the joiner's pieces are of.
    std::size_t begin = 0;               // Where its text lies in the content.
    std::size_t end = 0;
    int call_index = 0;
    std::string input;  // A server tool's. That of a call is not kept.
    std::string thinking;
    bool has_input = false;
    bool has_signature = false;
  };

  Block* open_for(Index index, PieceKind kind, std::string_view piece);
  Block& open(std::int64_t index, json::object members);
  void hold(Block& block, std::size_t bytes);
  void give(Block& block, PieceKind kind, std::string_view piece);
  void add_input(Block& block, std::string_view piece);
  void add_member(Block& block, std::string_view name, const JsonNode& value);
  void append(Block& block, std::string_view name, std::string_view piece);
  void close(Block& block);
  void end_call(Block& block);

  TurnBuilder* turn_;
  std::map<std::int64_t, Block> open_;
  std::map<std::int64_t, Block> stopped_calls_;
  int last_call_ = 0;
  std::int64_t latest_ = 0;
  std::size_t next_position_ = 0;
  std::string buffer_;
};

}  // namespace cochat::wire::messages
