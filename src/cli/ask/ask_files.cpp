#include "cli/ask/ask_files.hpp"

#include <cochat/schema.hpp>
#include <string_view>

#include "cli/common/input.hpp"

namespace cochat::cli {
namespace {

std::string_view image_type(std::string_view bytes) {
  if (bytes.starts_with("\x89PNG\r\n")) return "image/png";
  if (bytes.starts_with("\xFF\xD8\xFF")) return "image/jpeg";
  if (bytes.starts_with("GIF8")) return "image/gif";
  if (bytes.starts_with("RIFF") && bytes.size() > 8 && bytes.substr(8).starts_with("WEBP")) {
    return "image/webp";
  }
  return "";
}

}  // namespace

ResponseFormat read_schema(const std::string& path) {
  const boost::json::value json = read_json_input(path);
  if (!json.is_object()) throw UsageError(path + ": a JSON Schema must be an object");
  const boost::json::value* inner = json.get_object().if_contains("json_schema");
  boost::json::object wrapper =
      (inner != nullptr && inner->is_object() ? *inner : json).get_object();
  const bool is_wrapped = wrapper["schema"].is_object();
  ResponseFormat format("answer", (is_wrapped ? wrapper["schema"] : json).get_object());
  format.strict = can_be_strict(format.schema);
  if (!is_wrapped) return format;

  if (wrapper["name"].is_string()) format.name = wrapper["name"].get_string();
  if (wrapper["description"].is_string()) format.description = wrapper["description"].get_string();
  if (wrapper["strict"].is_bool()) format.strict = wrapper["strict"].get_bool();
  return format;
}

ContentPart read_image(const std::string& path) {
  for (const char* scheme : {"https://", "http://", "data:"}) {
    if (path.starts_with(scheme)) return ContentPart::image_url(path);
  }
  const std::string bytes = read_input(path);
  const std::string_view type = image_type(bytes);
  if (type.empty()) throw UsageError(path + " is not a PNG, JPEG, GIF or WebP image");
  return ContentPart::image(bytes, type);
}

}  // namespace cochat::cli
