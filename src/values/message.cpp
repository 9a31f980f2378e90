#include <array>
#include <cochat/json.hpp>
#include <cochat/request.hpp>

#include "base/base64.hpp"
#include "base/json_access.hpp"
#include "base/json_equality.hpp"
#include "base/json_writer.hpp"
#include "values/content_part.hpp"
#include "values/source.hpp"

namespace cochat {
namespace {

std::string data_url(std::string_view bytes, std::string_view media_type) {
  return with_base64("data:" + std::string(media_type) + ";base64,", bytes);
}

/// {"type": type, type: {name: value}}, with no `name` if the value is empty.
json::object part_object(std::string_view type, std::string_view name, std::string_view value) {
  json::object part;
  part["type"] = type;
  json::object& nested = part[type].emplace_object();
  if (!value.empty()) nested[name] = value;
  return part;
}

ContentPart::Kind kind_of_part(const json::object& part) {
  using enum ContentPart::Kind;
  for (const ContentPart::Kind kind : {text, image, audio, file}) {
    const auto [type, name] = values::layout_of(kind);
    const json::value* holder = member(part, type);
    const bool has_shape = holder != nullptr && (name.empty() || holder->is_object());
    if (text_of(member(part, "type")) == type && has_shape) return kind;
  }
  return other;
}

/// Gateways take Anthropic's own member in chat completions too.
void mark_for_cache(json::object& members, std::string_view ttl) {
  json::object& control = members["cache_control"].emplace_object();
  control["type"] = "ephemeral";
  if (!ttl.empty()) control["ttl"] = ttl;
}

}  // namespace

values::PartLayout values::layout_of(ContentPart::Kind kind) noexcept {
  static constexpr std::array<PartLayout, 4> layouts{
      {{"text", ""}, {"image_url", "url"}, {"input_audio", "data"}, {"file", "file_data"}}};
  return layouts[static_cast<std::size_t>(kind)];
}

ContentPart::ContentPart(json::object attributes, std::string data)
    : kind_(attributes.at("type") == "text" ? Kind::text : kind_of_part(attributes)),
      data_(std::make_shared<const std::string>(std::move(data))),
      attributes_(std::move(attributes)) {}

ContentPart::ContentPart(json::object wire)
    : kind_(kind_of_part(wire)), attributes_(std::move(wire), json::storage_ptr()) {
  if (kind_ == Kind::other) return;
  const auto [type, nested] = values::layout_of(kind_);
  json::object* holder = nested.empty() ? &attributes_ : attributes_[type].if_object();

  const std::string_view name = nested.empty() ? type : nested;
  const json::value* data = member(*holder, name);
  if (data == nullptr || !data->is_string()) return;
  if (kind_ != Kind::text && text_of(data).empty()) return;  // It would not be written again.
  data_ = std::make_shared<const std::string>(text_of(data));
  holder->erase(name);
}

ContentPart ContentPart::text(std::string text) {
  return {json::object{{"type", "text"}}, std::move(text)};
}

std::string_view image_type(std::string_view bytes) noexcept {
  if (bytes.starts_with("\x89PNG\r\n")) return "image/png";
  if (bytes.starts_with("\xFF\xD8\xFF")) return "image/jpeg";
  if (bytes.starts_with("GIF8")) return "image/gif";
  if (bytes.starts_with("RIFF") && bytes.size() > 8 && bytes.substr(8).starts_with("WEBP")) {
    return "image/webp";
  }
  return "";
}

ContentPart ContentPart::image_url(std::string url, std::string_view detail) {
  return {part_object("image_url", "detail", detail), std::move(url)};
}

ContentPart ContentPart::image(std::string_view bytes, std::string_view media_type,
                               std::string_view detail) {
  return image_url(data_url(bytes, media_type), detail);
}

ContentPart ContentPart::audio(std::string_view bytes, std::string_view format) {
  return {part_object("input_audio", "format", format), with_base64("", bytes)};
}

ContentPart ContentPart::file(std::string_view bytes, std::string_view media_type,
                              std::string_view filename) {
  return {part_object("file", "filename", filename), data_url(bytes, media_type)};
}

ContentPart ContentPart::file_id(std::string_view id) {
  return {part_object("file", "file_id", id), ""};
}

Message Message::user(std::vector<ContentPart> parts) {
  Message message(Role::user, "");
  message.parts = std::move(parts);
  return message;
}

Message Message::tool(std::string tool_call_id, std::string result) {
  Message message(Role::tool, std::move(result));
  message.tool_call_id = std::move(tool_call_id);
  return message;
}

bool ToolDefinition::operator==(const ToolDefinition& other) const {
  return name == other.name && description == other.description && strict == other.strict &&
         (parameters && other.parameters ? are_equal(*parameters, *other.parameters)
                                         : !parameters && !other.parameters);
}

ToolChoice ToolChoice::function(std::string name) {
  ToolChoice choice(named);
  choice.name = std::move(name);
  return choice;
}

ContentPart ContentPart::cached(std::string_view ttl) const {
  ContentPart marked = *this;
  mark_for_cache(marked.attributes_, ttl);
  return marked;
}

Message Message::cached(std::string_view ttl) const {
  Message marked = *this;
  mark_for_cache(marked.extra, ttl);
  return marked;
}

std::optional<Api> JsonSource::api() const noexcept {
  return source_ ? std::optional(source_->api) : std::nullopt;
}

std::string JsonSource::json() const {
  if (!source_ || source_->json.empty()) return "";
  if (const json::value* body = source_->body()) return to_json(*body);
  std::string text;
  append_json_array(text, source_->json, append_json_value);
  return text;
}

}  // namespace cochat
