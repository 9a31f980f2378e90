#include "wire/messages/block_reader.hpp"

#include <algorithm>
#include <array>
#include <cochat/json.hpp>

#include "base/footprint.hpp"
#include "base/json_access.hpp"
#include "base/memory.hpp"
#include "wire/reply/reply_json.hpp"
#include "wire/turn/turn.hpp"

namespace cochat::wire::messages {
namespace {

bool is_plain_call(const json::object& block) {
  return other_members(block, {"type", "id", "name", "caller"}).empty() &&
         is_one_of(text_of(member(member(block, "caller"), "type")), {"", "direct"});
}

}  // namespace

PieceKind kind_of_piece(const JsonNode* delta) noexcept {
  const std::string_view type = text_of(member(delta, "type"));
  if (type == "text_delta") return PieceKind::text;
  if (type == "thinking_delta") return PieceKind::thinking;
  return type == "input_json_delta" ? PieceKind::input : PieceKind::content;
}

std::string_view piece_member(PieceKind kind) noexcept {
  static constexpr std::array<std::string_view, 4> names{"text", "thinking", "partial_json",
                                                         "content"};
  return names[static_cast<std::size_t>(kind)];
}

bool BlockReader::has_open_call() const noexcept {
  return std::ranges::any_of(open_,
                             [](const auto& each) { return each.second.kind == Kind::call; });
}

void BlockReader::start(Index index, const JsonNode* wire) {
  if (wire == nullptr || !wire->is_object()) return;
  Block& block = open(index.value_or(latest_), std::move(wire->copy().get_object()));
  if (block.kind == Kind::text) {
    for (const JsonNode& citation : items_of(member(wire, "citations"))) {
      turn_->add_annotation(citation.copy());  // In a stream too, they come before their text.
    }
    give(block, PieceKind::text, text_of(member(wire, "text")));
  } else if (block.kind == Kind::thinking) {
    turn_->add_reasoning(block.position, text_of(member(wire, "thinking")));
  } else if (block.kind == Kind::call) {
    block.call_index = last_call_ = turn_->number_call();
    turn_->name_call(block.call_index, text_of(member(wire, "id")), text_of(member(wire, "name")));
  } else {
    turn_->begin_item(block.position, block.members);
  }
}

BlockReader::Block& BlockReader::open(std::int64_t index, json::object members) {
  stop(index);
  if (auto earlier = stopped_calls_.extract(index)) end_call(earlier.mapped());
  latest_ = index;
  Block& block = open_[index];
  block.position = next_position_++;
  hold(block, sizeof block + weight_of(members));
  const std::string_view type = text_of(member(members, "type"));
  if (type == "text") block.kind = Kind::text;
  if (type == "thinking") block.kind = Kind::thinking;
  if (type == "tool_use") block.kind = Kind::call;
  block.members = std::move(members);
  return block;
}

void BlockReader::hold(Block& block, std::size_t bytes) {
  turn_->hold(bytes);
  block.held_bytes += bytes;
}

void BlockReader::add_delta(Index index, const JsonNode* delta, const JsonNode* unmended) {
  if (delta == nullptr || !delta->is_object()) return;
  const PieceKind kind = kind_of_piece(delta);
  const std::string_view name = piece_member(kind);
  add_piece(index, kind, text_of(member(unmended, name)));
  const auto found = open_.find(index.value_or(latest_));
  if (found == open_.end()) return;
  for (const JsonNode& each : delta->get_object()) {
    if (each.key() != "type" && !(each.key() == name && each.is_string()))
      add_member(found->second, each.key(), each);
  }
}

void BlockReader::add_piece(Index index, PieceKind kind, std::string_view piece) {
  const auto found = open_.find(index.value_or(latest_));
  Block* block = found != open_.end() ? &found->second : open_for(index, kind, piece);
  if (block == nullptr || piece.empty()) return;
  note_use(*this);
  note_bytes(block, sizeof *block, 32);  // With its node.
  if (kind == PieceKind::input && (block->kind == Kind::text || block->kind == Kind::thinking))
    throw_stray_arguments();
  block->joined = kind;
  give(*block, kind, block->joiner.join(piece, buffer_));
}

/// The block for a piece whose own was never started, if it can have one.
BlockReader::Block* BlockReader::open_for(Index index, PieceKind kind, std::string_view piece) {
  if (kind == PieceKind::input && !piece.empty()) {
    const auto call = stopped_calls_.find(index.value_or(latest_));
    if (call == stopped_calls_.end()) throw_stray_arguments();
    return &call->second;
  }
  if (kind != PieceKind::text && kind != PieceKind::thinking) return nullptr;
  return &open(index.value_or(latest_), {{"type", piece_member(kind)}});
}

void BlockReader::give(Block& block, PieceKind kind, std::string_view piece) {
  if (piece.empty()) return;
  if (kind == PieceKind::input) return add_input(block, piece);
  if (kind == PieceKind::text && block.kind != Kind::other) {
    if (block.begin == block.end) block.begin = turn_->content_size();
    turn_->add_content(piece);
    block.end = turn_->content_size();
  } else if (kind == PieceKind::thinking && block.kind != Kind::other) {
    if (block.kind == Kind::thinking) {
      hold(block, piece.size());
      block.thinking += piece;
    }
    turn_->add_reasoning(block.position, piece);
  } else {
    append(block, piece_member(kind), piece);
    turn_->add_progress();
  }
}

void BlockReader::add_input(Block& block, std::string_view piece) {
  block.has_input = true;
  if (block.kind == Kind::call) return turn_->add_arguments(block.call_index, piece);
  hold(block, piece.size());
  block.input += piece;
  turn_->add_progress();
}

void BlockReader::add_member(Block& block, std::string_view name, const JsonNode& value) {
  if (value.is_null()) return;
  if (name == "citation") {
    hold(block, weight_of(value));
    turn_->add_annotation(array_in(block.members["citations"]).emplace_back(value.copy()));
  } else if (name == "signature" && std::exchange(block.has_signature, true)) {
    append(block, name, text_of(&value));
  } else if (name == "signature" || block.kind == Kind::other) {
    hold(block, name.size() + weight_of(value));
    block.members[name] = value.copy();
  }
}

void BlockReader::append(Block& block, std::string_view name, std::string_view piece) {
  hold(block, piece.size());
  json::value& text = block.members[name];
  (text.is_string() ? text.get_string() : text.emplace_string()).append(piece);
}

void BlockReader::stop(Index index) {
  auto node = open_.extract(index.value_or(latest_));
  if (!node) return;
  close(node.mapped());
  if (node.mapped().kind == Kind::call) stopped_calls_.insert(std::move(node));
}

void BlockReader::withdraw(Index index) {
  auto node = open_.extract(index.value_or(latest_));
  if (!node) return;
  Block& block = node.mapped();
  const bool is_last = block.kind == Kind::call
                           ? block.call_index == last_call_
                           : block.begin == block.end || block.end == turn_->content_size();
  if (!is_last) throw reply_error("the reply takes back a block that others have followed");
  turn_->release(block.held_bytes);
  TurnItem item = item_in(turn_->dialect(), std::move(block.members), block.position);
  item.native.erase("text");
  item.begin = block.begin;
  item.end = block.end;
  if (block.position + 1 == next_position_) --next_position_;
  turn_->withdraw(std::move(item));
}

void BlockReader::stop_all() {
  while (!open_.empty()) stop(open_.begin()->first);
  for (auto& [index, call] : std::exchange(stopped_calls_, {})) end_call(call);
}

void BlockReader::end_call(Block& block) {
  give(block, PieceKind::input, block.joiner.flush());
  if (!block.has_input) add_input(block, "{}");
}

void BlockReader::close(Block& block) {
  if (block.kind != Kind::call) give(block, block.joined, block.joiner.flush());
  turn_->release(block.held_bytes);
  json::object& members = block.members;
  bool is_bare = false;
  if (block.kind == Kind::text) {
    is_bare = items_of(member(members, "citations")).empty();
    members.erase("text");
    if (is_bare) members.erase("citations");
  } else if (block.kind == Kind::call) {
    const json::value* input = member(members, "input");
    if (!block.has_input && input != nullptr && *input != json::object())
      add_input(block, to_json(*input));
    members = other_members(members, {"input"});
    is_bare = is_plain_call(members);
  } else if (block.kind == Kind::thinking) {
    members["thinking"] = std::string(text_of(member(members, "thinking"))) + block.thinking;
  } else if (block.has_input) {
    try {
      members["input"] = ReplyJson(block.input, turn_->limits()).value().copy();
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::limit) throw;
      return;  // The token limit cut it, so it never ran and cannot go back.
    }
  }
  TurnItem item = item_in(turn_->dialect(), std::move(members), block.position);
  if (block.kind == Kind::text) std::tie(item.begin, item.end) = std::pair(block.begin, block.end);
  turn_->finish_item(std::move(item), is_bare);
}

}  // namespace cochat::wire::messages
