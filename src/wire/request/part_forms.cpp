#include "wire/request/part_forms.hpp"

#include <algorithm>

#include "base/base64.hpp"
#include "base/errors.hpp"
#include "base/json_access.hpp"
#include "values/content_part.hpp"
#include "wire/request/settings.hpp"
#include "wire/turn/turn.hpp"

namespace cochat::wire {
namespace {

/// Both of OpenAI's dialects have it.
constexpr std::string_view cache_breakpoint = "prompt_cache_breakpoint";

/// A line for each of the texts that are not empty, after its label.
std::string heading_of(std::initializer_list<std::pair<std::string_view, std::string_view>> lines) {
  std::string heading;
  for (const auto& [label, text] : lines) {
    if (!text.empty())
      heading.append(heading.empty() ? "" : "\n").append(label).append(": ").append(text);
  }
  return heading;
}

/// The text of a file, if it is one in a data URL.
std::optional<std::string> text_of_file(std::string_view url) {
  const std::string_view head = url.substr(0, url.find(','));
  const bool is_text = head.starts_with("data:text/") || head.starts_with("data:application/json");
  if (!is_text || !head.ends_with(";base64") || head.size() == url.size()) return std::nullopt;
  return from_base64(url.substr(head.size() + 1));
}

/// Only Messages has a place for a document's context, and chat completions takes only PDFs.
/// Returns whether the document has become text.
bool add_document_text(ContentPart& part, Translation& translation) {
  json::object& members = detail::PartAccess::attributes(part);
  const std::optional<std::string> text = text_of_file(part.data());
  const std::string_view title = text_of(member(member(members, "file"), "filename"));
  const std::string_view context = text_of(member(members, "context"));
  const bool keeps_title = !text && !is_web_url(part.data());
  std::string said = heading_of({{"Title", keeps_title ? "" : title}, {"Context", context}});
  if (text) said.append(said.empty() ? "" : blank_line).append(*text);
  if (!said.empty()) translation.message().parts.push_back(ContentPart::text(std::move(said)));
  members.erase("context");
  return text.has_value();
}

}  // namespace

Media split_data_url(std::string_view url, bool is_file) {
  if (is_file && !url.starts_with("data:")) return {"application/pdf", url};
  const std::string_view head = url.substr(0, url.find(','));
  if (!head.starts_with("data:") || !head.ends_with(";base64") || head.size() == url.size()) {
    throw request_error("an image or file must have an http URL, or a data URL in base64");
  }
  return {lower_case(head.substr(5, head.find(';') - 5)), url.substr(head.size() + 1)};
}

void add_known_part(ContentPart part, bool is_plain, Translation& translation) {
  json::object& members = detail::PartAccess::attributes(part);
  const bool is_for_messages = translation.target().api == Api::messages;
  if (is_for_messages && members.erase(cache_breakpoint) > 0)
    translation.leave_out(cache_breakpoint);
  if (!is_for_messages && members.contains("cache_control")) translation.leave_out("cache_control");
  if (is_plain) return translation.message().parts.push_back(std::move(part));

  const bool is_file = part.kind() == ContentPart::Kind::file;
  const bool is_added = is_file && !is_for_messages && add_document_text(part, translation);
  const std::string_view type = values::layout_of(part.kind()).type;
  json::object plain;
  for (auto& [name, value] : members) {
    if (is_one_of(name, {"type", type, cache_breakpoint})) {
      plain[name] = std::move(value);
    } else if (!is_off(value)) {
      translation.leave_out(name);
    }
  }
  if (is_added) return;
  if (is_file && !part.data().empty()) {  // OpenAI demands a name.
    plain[type].get_object().emplace(
        "filename", part.data().starts_with("data:text/") ? "document.txt" : "document.pdf");
  }
  members = std::move(plain);
  translation.message().parts.push_back(std::move(part));
}

void make_plain(Message& message) {
  // Few servers but OpenAI's know this role, and those take the other too.
  if (message.role == Role::developer) message.role = Role::system;
  std::erase_if(message.parts, [&](const ContentPart& part) {
    return message.role == Role::system && part.data().starts_with("x-anthropic-billing-header");
  });
  // Many servers take only a string, above all for instructions and results.
  const auto is_bare_text = [](const ContentPart& part) {
    return part.kind() == ContentPart::Kind::text && !part.attributes().contains(cache_breakpoint);
  };
  if (!std::ranges::all_of(message.parts, is_bare_text)) return;
  for (const ContentPart& part : std::exchange(message.parts, {})) {
    message.content.append(message.content.empty() ? "" : blank_line).append(part.data());
  }
}

Treatment take_media_url(const json::value& part, Translation& translation) {
  const std::string_view type = text_of(member(&part, "type"));
  const json::value* place = member(&part, type);
  const std::string_view url =
      text_of(member(place, "url") != nullptr ? member(place, "url") : place);
  if (url.empty()) return Treatment::refuse;
  json::object file{{"file_data", url}};
  set_if(file, "filename", text_of(member(&part, "document_name")));
  const bool is_recording = is_one_of(type, {"audio_url", "video_url"});
  if (is_recording) file["filename"] = type == "audio_url" ? "sound.mp3" : "video.mp4";
  add_known_part(type == "image_url" ? ContentPart::image_url(std::string(url))
                                     : ContentPart({{"type", "file"}, {"file", std::move(file)}}),
                 is_recording, translation);
  return Treatment::translated;
}

/// A search result, or a document that is a list of blocks.
Treatment take_listed_content(const json::value& block, Translation& translation) {
  const json::value* source = member(&block, "source");
  const json::value* content =
      member(source != nullptr && source->is_object() ? source : &block, "content");
  std::string text = heading_of({{"Title", text_of(member(&block, "title"))},
                                 {"Source", text_of(source)},
                                 {"Context", text_of(member(&block, "context"))}});
  add_paragraph(text, text_of(content));
  for (const json::value& each : items_of(content)) {
    if (text_of(member(&each, "type")) != "text") return Treatment::refuse;
    add_paragraph(text, text_of(member(&each, "text")));
  }
  translation.message().parts.push_back(ContentPart::text(std::move(text)));
  return Treatment::translated;
}

}  // namespace cochat::wire
