#include "mcp/protocol/mirrored_headers.hpp"

#include <algorithm>
#include <cmath>
#include <cochat/json.hpp>

#include "base/base64.hpp"
#include "base/errors.hpp"
#include "base/headers.hpp"
#include "base/json_access.hpp"
#include "mcp/protocol/subschemas.hpp"

namespace cochat::mcp {
namespace {

/// The protocol forbids "number".
bool is_scalar_type(const json::value& type) {
  if (type.is_array()) {
    return std::ranges::all_of(type.get_array(), [](const json::value& each) {
      return text_of(&each) == "null" || is_scalar_type(each);
    });
  }
  return is_one_of(text_of(&type), {"string", "integer", "boolean"});
}

std::string text_of_scalar(const json::value& value) {
  if (value.is_string()) return std::string(value.get_string());
  const std::optional<std::int64_t> whole = integer_of(&value);
  if (value.is_double() && whole && static_cast<double>(*whole) == value.get_double())
    return std::to_string(*whole);
  return to_json(value);
}

}  // namespace

std::string header_value(std::string_view text) {
  constexpr std::string_view start = "=?base64?";
  constexpr std::string_view end = "?=";
  const bool is_plain = std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; }) &&
                        !text.empty() && trimmed(text) == text &&
                        !(text.starts_with(start) && text.ends_with(end));
  return is_plain ? std::string(text) : with_base64(std::string(start), text).append(end);
}

MirroredHeaders::MirroredHeaders(const json::object& schema) {
  Path path;
  find_marks(schema, &path);
}

void MirroredHeaders::find_marks(const json::object& schema, Path* path) {
  if (const json::value* mark = schema.if_contains("x-mcp-header")) {
    const std::string header = "Mcp-Param-" + std::string(text_of(mark));
    const json::value* type = member(schema, "type");
    std::string_view flaw;
    if (!is_header_name(text_of(mark))) {
      flaw = "is no name for a header";
    } else if (path == nullptr || path->empty() || type == nullptr || !is_scalar_type(*type)) {
      flaw = "is not on a plain property";
    } else if (std::ranges::any_of(marks_, [&](const Mark& other) {
                 return equal_in_any_case(other.header, header);
               })) {
      flaw = "is there twice";
    }
    if (!flaw.empty()) {
      throw reply_error("its x-mcp-header \"" + excerpt(text_of(mark)) + "\" " + std::string(flaw));
    }
    marks_.push_back({header, *path});
  }
  for_each_subschema(
      schema, [&](std::string_view keyword, std::string_view name, const json::object& inner) {
        if (path == nullptr || keyword != "properties") return find_marks(inner, nullptr);
        path->emplace_back(name);
        find_marks(inner, path);
        path->pop_back();
      });
}

Headers MirroredHeaders::of(const json::object& arguments) const {
  Headers headers;
  for (const Mark& mark : marks_) {
    const json::value* value = member(arguments, mark.path.front());
    for (const std::string& name : std::span(mark.path).subspan(1)) value = member(value, name);
    if (value != nullptr && value->is_primitive())
      headers.emplace_back(mark.header, header_value(text_of_scalar(*value)));
  }
  return headers;
}

}  // namespace cochat::mcp
