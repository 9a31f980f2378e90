#include "wire/gemini/citations.hpp"

#include <algorithm>
#include <set>

#include "base/hash.hpp"
#include "base/json_access.hpp"
#include "base/memory.hpp"
#include "wire/reply/usage_decoder.hpp"
#include "wire/request/settings.hpp"

namespace cochat::wire::gemini {
namespace {

/// Gemini counts bytes, and annotations count characters.
class CharacterCounter {
 public:
  explicit CharacterCounter(std::string_view text) : text_(text) {
    for (std::size_t at = 0; at <= text.size(); at += block)
      before_.push_back(before_.back() + count(text.substr(at, block)));
  }

  /// The offset is clamped to the text, and is 0 if it is missing.
  std::int64_t before(const json::value* offset) const {
    const std::size_t at = character_start(text_, count_in({offset}).value_or(0));
    return before_[at / block] + count(text_.substr(at - at % block, at % block));
  }

 private:
  static constexpr std::size_t block = 256;

  static std::int64_t count(std::string_view bytes) {
    return std::ranges::count_if(bytes, [](char byte) { return (byte & 0xC0) != 0x80; });
  }

  std::string_view text_;
  std::vector<std::int64_t> before_{0};  // Each block.
};

/// A chunk has one member, such as `web` or `retrievedContext`, that describes its source.
const json::value* source_in(const json::value& chunk) {
  if (!chunk.is_object()) return nullptr;
  const auto found = std::ranges::find_if(
      chunk.get_object(), [](const auto& each) { return each.value().is_object(); });
  return found != chunk.get_object().end() ? &found->value() : nullptr;
}

}  // namespace

void add_citations(const json::object& members, std::string_view content, TurnBuilder& turn) {
  const json::value* grounding = member(members, "groundingMetadata");
  const json::value* recited = member(members, "citationMetadata");
  if (grounding == nullptr && recited == nullptr) return;
  const CharacterCounter characters(content);
  std::set<std::uint64_t> seen;
  const auto cite = [&](const json::value* source, const json::value* range) {
    json::object citation{{"url", text_of(member(source, "uri"))},
                          {"title", text_of(member(source, "title"))}};
    set_if(citation, "content", text_of(member(source, "text")));
    if (citation.size() == 2 && citation["url"] == "" && citation["title"] == "") return;
    const std::int64_t begin = characters.before(member(range, "startIndex"));
    citation["start_index"] = begin;
    citation["end_index"] = std::max(begin, characters.before(member(range, "endIndex")));
    turn.hold(weight_of(citation));  // A few bytes of indices can repeat a long source.
    if (seen.insert(ContentHash().add_members(citation).value()).second)
      turn.add_annotation({{"type", "url_citation"}, {"url_citation", std::move(citation)}});
  };

  const std::span<const json::value> chunks = items_of(member(grounding, "groundingChunks"));
  for (const json::value& support : items_of(member(grounding, "groundingSupports"))) {
    for (const json::value& number : items_of(member(&support, "groundingChunkIndices"))) {
      const std::optional<std::int64_t> index = count_in({&number});
      if (index && *index < std::ssize(chunks))
        cite(source_in(chunks[*index]), member(&support, "segment"));
    }
  }
  for (const std::string_view list : {"citationSources", "citations"}) {  // The second is Vertex's.
    for (const json::value& source : items_of(member(recited, list))) cite(&source, &source);
  }
}

}  // namespace cochat::wire::gemini
