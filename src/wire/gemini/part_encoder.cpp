#include "wire/gemini/part_encoder.hpp"

#include "base/json_access.hpp"
#include "values/content_part.hpp"
#include "wire/request/part_forms.hpp"

namespace cochat::wire::gemini {
namespace {

/// The media type that Gemini has for an extension, or empty.
std::string type_of_extension(std::string_view written) {
  const std::string extension = lower_case(written);
  const auto is = [&](Names names) { return is_one_of(extension, names); };
  if (is({"png", "jpeg", "webp", "gif", "heic", "heif", "bmp"})) return "image/" + extension;
  if (is({"wav", "mp3", "aiff", "aac", "ogg", "flac", "m4a", "opus"})) return "audio/" + extension;
  if (is({"mp4", "mpeg", "mpg", "avi", "webm", "wmv"})) return "video/" + extension;
  if (is({"pdf", "json"})) return "application/" + extension;
  if (is({"html", "csv", "css", "xml", "rtf"})) return "text/" + extension;
  if (is({"txt", "md"})) return "text/plain";
  if (extension == "jpg") return "image/jpeg";
  if (extension == "mov") return "video/quicktime";
  if (extension == "flv") return "video/x-flv";
  return extension == "3gp" ? "video/3gpp" : "";
}

std::string type_of_name(std::string_view name) {
  name = name.substr(0, name.find_first_of("?#"));
  const std::size_t dot = name.rfind('.');
  return dot != name.npos ? type_of_extension(name.substr(dot + 1)) : "";
}

/// Vertex demands a type, and reads a picture by its bytes.
std::string type_of_file(std::string_view uri, std::string_view filename, bool is_image) {
  for (const std::string_view name : {uri, filename}) {
    if (std::string type = type_of_name(name); !type.empty()) return type;
  }
  if (contains_any(uri, {"youtube.com/", "youtu.be/"})) return "video/mp4";
  return is_image ? "image/jpeg" : "";
}

/// Whether `data` says where a file is, as in "https://..." and "gs://...". Base64 has no colon.
bool is_uri(std::string_view data) { return data.substr(0, 8).find("://") != data.npos; }

}  // namespace

std::string_view text_in(const ContentPart& part) {
  return part.kind() == ContentPart::Kind::text ? part.data()
                                                : text_of(member(part.attributes(), "refusal"));
}

void append_media(std::string& out, const ContentPart& part) {
  const json::value* nested = member(part.attributes(), values::layout_of(part.kind()).type);
  JsonWriter object(out);
  if (part.kind() != ContentPart::Kind::audio && (part.data().empty() || is_uri(part.data()))) {
    const std::string_view uri =
        part.data().empty() ? text_of(member(nested, "file_id")) : part.data();
    JsonWriter file = object.open("fileData");
    file.add_text("mimeType", type_of_file(uri, text_of(member(nested, "filename")),
                                           part.kind() == ContentPart::Kind::image));
    file.add("fileUri", uri);
    file.close();
  } else {
    const Media media =
        part.kind() == ContentPart::Kind::audio && !part.data().starts_with("data:")
            ? Media{"audio/" + lower_case(text_of(member(nested, "format"))), part.data()}
            : split_data_url(part.data(), part.kind() == ContentPart::Kind::file);
    JsonWriter blob = object.open("inlineData");
    blob.add("mimeType", media.type);
    blob.add("data", media.base64);
    blob.close();
  }
  for (const char* name : {"videoMetadata", "mediaResolution"}) {
    if (const json::value* value = member(part.attributes(), name)) object.add(name, *value);
  }
  object.close();
}

}  // namespace cochat::wire::gemini
