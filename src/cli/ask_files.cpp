#include "ask_files.hpp"

#include <algorithm>
#include <string_view>

#include "input.hpp"

namespace cochat::cli {
namespace {

/// Whether OpenAI's strict mode takes this schema's structure. It refuses the request otherwise.
bool can_be_strict(const boost::json::value& json) {
  if (json.is_array()) return std::ranges::all_of(json.get_array(), can_be_strict);
  if (!json.is_object()) return false;
  boost::json::object schema = json.get_object();
  for (const char* keyword : {"allOf", "oneOf", "not", "if", "patternProperties"}) {
    if (schema.contains(keyword)) return false;
  }
  for (const char* keyword : {"items", "anyOf"}) {
    if (schema.contains(keyword) && !can_be_strict(schema[keyword])) return false;
  }
  for (const char* keyword : {"properties", "$defs", "definitions"}) {
    if (!schema[keyword].is_object()) continue;
    for (const auto& member : schema[keyword].get_object()) {
      if (!can_be_strict(member.value())) return false;
    }
  }
  if (!schema["properties"].is_object()) return schema["type"] != "object";
  const std::size_t required =
      schema["required"].is_array() ? schema["required"].get_array().size() : 0;
  return schema["additionalProperties"] == false &&
         required == schema["properties"].get_object().size();
}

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
  if (!wrapper["schema"].is_object()) return {"answer", json.get_object(), can_be_strict(json)};

  ResponseFormat format("answer", wrapper["schema"].get_object(), can_be_strict(wrapper["schema"]));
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
