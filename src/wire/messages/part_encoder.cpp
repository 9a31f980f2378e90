#include "base/base64.hpp"
#include "base/json_access.hpp"
#include "values/content_part.hpp"
#include "wire/messages/request.hpp"
#include "wire/request/part_forms.hpp"

namespace cochat::wire::messages {
namespace {

BorrowedJson media_block(const ContentPart& part) {
  const std::string_view holder = values::layout_of(part.kind()).type;
  const json::value* nested = member(part.attributes(), holder);
  bool is_file = part.kind() == ContentPart::Kind::file;
  BorrowedJson block{other_members(part.attributes(), {holder})};
  json::object source;
  if (part.data().empty()) {
    source = {{"type", "file"}, {"file_id", text_of(member(nested, "file_id"))}};
  } else if (is_web_url(part.data())) {
    source = {{"type", "url"}, {"url", part.data()}};
  } else if (const Media media = split_data_url(part.data(), is_file);
             media.type.starts_with("text/") || media.type == "application/json") {
    // A document in base64 can only be a PDF.
    source = {{"type", "text"}, {"media_type", "text/plain"}, {"data", from_base64(media.base64)}};
  } else {
    source = {{"type", "base64"}, {"media_type", media.type}};
    is_file = !media.type.starts_with("image/");
    block.name = "data";
    block.large = media.base64;
    block.holder = "source";
  }
  block.members["type"] = is_file ? "document" : "image";
  block.members["source"] = std::move(source);
  const std::string_view filename = text_of(member(nested, "filename"));
  if (is_file && !filename.empty()) block.members.emplace("title", filename);
  return block;
}

}  // namespace

void add_text_block(std::vector<BorrowedJson>& blocks, std::string_view text,
                    json::object members) {
  if (trimmed(text).empty()) return;
  members["type"] = "text";
  blocks.push_back({std::move(members), "text", text});
}

void add_part_block(std::vector<BorrowedJson>& blocks, const ContentPart& part) {
  using enum ContentPart::Kind;
  const std::string_view type = text_of(member(part.attributes(), "type"));
  if (part.kind() == text) {
    add_text_block(blocks, part.data(), other_members(part.attributes(), {"annotations"}));
  } else if (part.kind() == image || part.kind() == file) {
    blocks.push_back(media_block(part));
  } else if (type == "refusal") {
    add_text_block(blocks, text_of(member(part.attributes(), "refusal")));
  } else {
    blocks.push_back({part.attributes()});
  }
}

}  // namespace cochat::wire::messages
