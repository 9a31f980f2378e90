#include <cochat/error.hpp>

#include "base/base64.hpp"
#include "base/errors.hpp"
#include "base/json_access.hpp"
#include "values/content_part.hpp"
#include "wire/messages/request.hpp"

namespace cochat::wire::messages {
namespace {

struct Media {
  std::string type;
  std::string_view base64;
};

/// The parts of "data:image/png;base64,...". Chat completions takes a PDF without that start, too.
Media split_data_url(std::string_view url, bool is_file) {
  if (is_file && !url.starts_with("data:")) return {"application/pdf", url};
  const std::string_view head = url.substr(0, url.find(','));
  if (!head.starts_with("data:") || !head.ends_with(";base64") || head.size() == url.size()) {
    throw request_error("an image or file must have an http URL, or a data URL in base64: " +
                        excerpt(head, 60));
  }
  return {lower_case(head.substr(5, head.find(';') - 5)), url.substr(head.size() + 1)};
}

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
