#include <algorithm>

#include "base/json_access.hpp"
#include "wire/messages/request.hpp"

namespace cochat::wire::messages {
namespace {

constexpr std::string_view cache_mark = "cache_control";
constexpr std::size_t most_marks = 4;

using Blocks = std::vector<json::object*>;

void add_blocks(Blocks& blocks, json::value* list) {
  if (list == nullptr || !list->is_array()) return;
  for (json::value& block : list->get_array()) {
    if (block.is_object()) blocks.push_back(&block.get_object());
  }
}

bool has_mark(const json::object* block) { return member(*block, cache_mark) != nullptr; }

void add_mark(json::object& block) {
  const std::string_view type = text_of(member(block, "type"));
  if (!type.ends_with("thinking") && !is_one_of(type, {"fallback", "mcp_tool_listing"}))
    block[cache_mark] = json::object{{"type", "ephemeral"}};
}

/// The first mark and the latest are worth most. A prefix that is cached for an hour costs the same
/// however its start is marked, and Anthropic refuses a shorter lifetime there.
void mend_own_marks(Blocks marked, Dropped& dropped) {
  if (marked.size() > most_marks) {
    const auto spare = std::span(marked).subspan(1, marked.size() - most_marks);
    for (json::object* block : spare) block->erase(cache_mark);
    std::erase_if(marked, std::not_fn(has_mark));
    dropped.emplace_back(cache_mark);
  }
  bool precedes_long_mark = false;
  for (std::size_t i = marked.size(); i-- > 0;) {
    json::value& mark = marked[i]->at(cache_mark);
    if (precedes_long_mark) object_in(mark)["ttl"] = "1h";
    precedes_long_mark = text_of(member(&mark, "ttl")) == "1h";
  }
}

}  // namespace

void place_cache_marks(BorrowedJson& body, Caching caching, Dropped& dropped) {
  json::value* system = body.members.if_contains("system");
  if (caching != Caching::none && !trimmed(text_of(system)).empty()) {
    *system = json::array(1, json::object{{"type", "text"}, {"text", *system}});
  }
  Blocks blocks;  // In the order of the cache.
  add_blocks(blocks, body.members.if_contains("tools"));
  const std::size_t tools = blocks.size();
  add_blocks(blocks, system);
  const std::size_t head = blocks.size();
  for (BorrowedJson& message : std::get<std::vector<BorrowedJson>>(body.large)) {
    if (message.whole != nullptr) return;  // It goes as a caller wrote it, whatever its marks.
    for (BorrowedJson& block : std::get<std::vector<BorrowedJson>>(message.large))
      blocks.push_back(&block.members);
  }
  // A mark on the body itself is that of its last block.
  const bool is_last_marked =
      has_mark(&body.members) || (!blocks.empty() && has_mark(blocks.back()));
  Blocks marked;
  std::ranges::copy_if(blocks, std::back_inserter(marked), has_mark);
  if (has_mark(&body.members)) marked.push_back(&body.members);

  if (caching != Caching::none && marked.empty() && head > tools) add_mark(*blocks[head - 1]);
  if (caching == Caching::all && !is_last_marked && marked.size() < most_marks &&
      blocks.size() > head)
    add_mark(*blocks.back());
  mend_own_marks(std::move(marked), dropped);
}

}  // namespace cochat::wire::messages
