#include "recording/request_form.hpp"

#include <algorithm>
#include <cochat/headers.hpp>
#include <cochat/json.hpp>

#include "base/ids.hpp"
#include "base/json_access.hpp"
#include "base/redaction.hpp"

namespace cochat::recording {
namespace {

std::string without_made_up_digits(std::string text) {
  for (std::size_t at = 0; (at = text.find(made_up_call_prefix, at)) != text.npos;) {
    at += made_up_call_prefix.size();
    const std::size_t end = std::min(text.find_first_not_of("0123456789abcdef", at), text.size());
    if (end - at >= made_up_digits) text.erase(at, made_up_digits);
  }
  return text;
}

/// A setting may hold a credential under any such name, as that of a provider's MCP connector does.
void clean(json::value& value, bool is_setting) {
  if (value.is_string()) value = without_made_up_digits(redact_known_shapes(value.get_string()));
  if (value.is_array()) {
    for (json::value& item : value.get_array()) clean(item, is_setting);
  }
  if (!value.is_object()) return;
  for (auto& [name, each] : value.get_object()) {
    if (is_setting && each.is_string() && is_secret_name(name)) each = redacted;
    clean(each, is_setting && name != "messages");
  }
}

json::object cleaned(std::string_view text) {
  json::value request = parse_json(text);
  clean(request, true);
  return std::move(request.get_object());
}

std::string shown(const json::value* value, std::size_t from) {
  if (value == nullptr) return "nothing";
  if (!value->is_string()) return excerpt(to_json(*value), 100);
  const std::string_view text = value->get_string();
  const std::size_t start = character_start(text, from);
  const std::size_t end = character_start(text, from + 100);
  std::string quoted = to_json(json::value(text.substr(start, end - start)));
  // An error's message has one space for each run of them.
  for (std::size_t at = 0; (at = quoted.find("  ", at)) != quoted.npos;)
    quoted.replace(++at, 1, "\\u0020");
  return (start > 0 ? "..." : "") + quoted + (end < text.size() ? "..." : "");
}

void compare(const json::value* asked, const json::value* recorded, const std::string& path,
             Difference& found);

void compare(const json::object& asked, const json::object& recorded, const std::string& path,
             Difference& found) {
  for (const auto& [name, value] : asked) {
    compare(&value, recorded.if_contains(name), path + std::string(name), found);
  }
  for (const auto& [name, value] : recorded) {
    const bool may_lack = path.empty() && name == "model";
    if (!may_lack && !asked.contains(name))
      compare(nullptr, &value, path + std::string(name), found);
  }
}

void compare(const json::value* asked, const json::value* recorded, const std::string& path,
             Difference& found) {
  const bool are_alike =
      asked != nullptr && recorded != nullptr && asked->kind() == recorded->kind();
  if (are_alike && *asked == *recorded) return;
  if (are_alike && asked->is_object()) {
    return compare(asked->get_object(), recorded->get_object(), path + '.', found);
  }
  if (are_alike && asked->is_array()) {
    const json::array& ours = asked->get_array();
    const json::array& theirs = recorded->get_array();
    for (std::size_t i = 0; i < std::max(ours.size(), theirs.size()); ++i) {
      compare(ours.if_contains(i), theirs.if_contains(i), path + '[' + std::to_string(i) + ']',
              found);
    }
    return;
  }
  if (found.count++ > 0) return;
  constexpr std::size_t lead = 30;
  const std::string_view text = text_of(asked);
  found.shared = std::ranges::mismatch(text, text_of(recorded)).in1 - text.begin();
  const std::size_t from = found.shared - std::min(found.shared, lead);
  found.first = path + ": the call has " + shown(asked, from) + ", and the recording " +
                shown(recorded, from);
}

}  // namespace

json::object stored_form(const ChatRequest& request) { return cleaned(to_json(request)); }

json::object stored_form(const EmbedRequest& request) {
  json::object members = request.extra;
  if (!request.model.empty()) members["model"] = request.model;
  members["input"] = json::array(request.texts.begin(), request.texts.end());
  if (request.dimensions) members["dimensions"] = *request.dimensions;
  return cleaned(to_json(json::value(std::move(members))));
}

Difference::Difference(const json::object& asked, const json::object& recorded) {
  compare(asked, recorded, "", *this);
}

}  // namespace cochat::recording
