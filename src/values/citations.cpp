#include <algorithm>
#include <cochat/completion.hpp>

#include "base/json_access.hpp"

namespace cochat {
namespace {

std::string first_text_of(const json::value* wire, Names names) {
  for (const std::string_view name : names) {
    if (const json::value* text = member(wire, name)) return std::string(text_of(text));
  }
  return "";
}

/// OpenAI counts characters.
std::size_t offset_in(std::string_view text, std::int64_t characters) {
  const auto is_past = [&](char byte) { return (byte & 0xC0) != 0x80 && characters-- <= 0; };
  return std::ranges::find_if(text, is_past) - text.begin();
}

/// An item has the offsets in its whole text, and the message those in one part of that.
bool is_same_source(const json::value& a, const json::value& b) {
  const Names offsets{"start_index", "end_index", "index"};
  if (!a.is_object() || !b.is_object()) return a == b;
  return other_members(a.get_object(), offsets) == other_members(b.get_object(), offsets);
}

/// `wire` is about `text`, which starts at `base` in the content. Unless it has offsets, it is
/// about all of that if it `covers_text`.
Citation read_citation(const json::value* wire, std::string_view text, std::size_t base,
                       bool covers_text) {
  // Chat completions nests the members under the type.
  if (const json::value* nested = member(wire, text_of(member(wire, "type")))) wire = nested;
  Citation citation;
  citation.url = wire->is_string() ? text_of(wire) : first_text_of(wire, {"url", "source"});
  citation.title = first_text_of(wire, {"title", "document_title", "filename"});
  citation.quote = first_text_of(wire, {"cited_text", "content", "snippet"});
  const auto begin = integer_of(member(wire, "start_index"));
  const auto end = integer_of(member(wire, "end_index"));
  if (begin && end) {
    citation.begin = base + offset_in(text, *begin);
    citation.end = base + offset_in(text, std::max(*begin, *end));
  } else if (covers_text) {
    citation.begin = base;
    citation.end = base + text.size();
  }
  return citation;
}

}  // namespace

std::vector<Citation> Message::citations() const {
  std::vector<Citation> all;
  std::vector<const json::value*> placed;
  for (const TurnItem& item : turn.items) {
    if (item.kind != TurnItem::Kind::text) continue;
    const std::size_t begin = std::min(item.begin, content.size());
    const std::string_view text = std::string_view(content).substr(begin, item.end - item.begin);
    for (const std::string_view list : {"citations", "annotations"}) {
      for (const json::value& each : items_of(member(item.native, list))) {
        all.push_back(read_citation(&each, text, begin, true));
        placed.push_back(&each);
      }
    }
  }
  // These repeat those, and have the rest: all of them, if there is no turn.
  auto next = placed.begin();
  for (const json::value& each : items_of(member(extra, "annotations"))) {
    if (next != placed.end() && is_same_source(**next, each)) {
      ++next;
    } else {
      all.push_back(
          read_citation(&each, placed.empty() ? std::string_view(content) : "", 0, false));
    }
  }
  return all;
}

std::vector<Citation> ChatCompletion::citations() const {
  std::vector<Citation> all;
  if (!choices.empty()) all = choices.front().message.citations();
  for (const std::string_view list : {"search_results", "citations"}) {  // Perplexity's.
    if (!all.empty()) break;
    for (const json::value& each : items_of(member(extra, list))) {
      all.push_back(read_citation(&each, "", 0, false));
    }
  }
  return all;
}

}  // namespace cochat
