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

  /// The offset is clamped to the text.
  std::int64_t before(std::size_t offset) const {
    const std::size_t at = character_start(text_, offset);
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

/// The members of a citation of `source`, or none if that says nothing.
json::object citation_of(const json::value* source) {
  const std::string_view url = text_of(member(source, "uri"));
  const std::string_view title = text_of(member(source, "title"));
  const std::string_view quote = text_of(member(source, "text"));
  if (url.empty() && title.empty() && quote.empty()) return {};
  json::object citation{{"url", url}, {"title", title}};
  set_if(citation, "content", quote);
  return citation;
}

/// A chunk has one member, such as `web` or `retrievedContext`, that describes its source.
const json::value* source_in(const json::value& chunk) {
  if (!chunk.is_object()) return nullptr;
  const auto found = std::ranges::find_if(
      chunk.get_object(), [](const auto& each) { return each.value().is_object(); });
  return found != chunk.get_object().end() ? &found->value() : nullptr;
}

using Range = std::pair<std::size_t, std::size_t>;

/// Google's types count from the start of a part, and its streams from that of the text. The
/// segment's own text tells which.
Range range_of(const json::value* segment, const CitedText& content) {
  const std::size_t begin = count_in({member(segment, "startIndex")}).value_or(0);
  const std::size_t end =
      std::max<std::size_t>(begin, count_in({member(segment, "endIndex")}).value_or(0));
  const std::string_view text = content.text;
  const std::string_view quoted = text_of(member(segment, "text"));
  const auto start = std::ranges::find_if(content.part_starts, [&](std::size_t each) {
    return text.substr(std::min(each + begin, text.size())).starts_with(quoted);
  });
  const std::size_t base = start != content.part_starts.end() ? *start : 0;
  return {base + begin, base + end};
}

}  // namespace

void add_citations(const json::object& members, const CitedText& content, TurnBuilder& turn) {
  const json::value* grounding = member(members, "groundingMetadata");
  const json::value* recited = member(members, "citationMetadata");
  if (grounding == nullptr && recited == nullptr) return;
  const CharacterCounter characters(content.text);
  std::set<std::uint64_t> seen;
  const auto cite = [&](json::object citation, const Range& range) {
    if (citation.empty()) return;
    citation["start_index"] = characters.before(range.first);
    citation["end_index"] = characters.before(range.second);
    turn.hold(weight_of(citation));  // A few bytes of indices can repeat a long source.
    if (seen.insert(ContentHash().add_members(citation).value()).second)
      turn.add_annotation({{"type", "url_citation"}, {"url_citation", std::move(citation)}});
  };

  std::vector<json::object> sources;
  for (const json::value& chunk : items_of(member(grounding, "groundingChunks")))
    sources.push_back(citation_of(source_in(chunk)));
  for (const json::value& support : items_of(member(grounding, "groundingSupports"))) {
    const Range range = range_of(member(&support, "segment"), content);
    for (const json::value& number : items_of(member(&support, "groundingChunkIndices"))) {
      const std::optional<std::int64_t> index = count_in({&number});
      if (index && *index < std::ssize(sources)) cite(sources[*index], range);
    }
  }
  for (const std::string_view list : {"citationSources", "citations"}) {  // The second is Vertex's.
    for (const json::value& source : items_of(member(recited, list)))
      cite(citation_of(&source), range_of(&source, content));
  }
}

}  // namespace cochat::wire::gemini
