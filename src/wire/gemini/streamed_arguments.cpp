#include "wire/gemini/streamed_arguments.hpp"

#include <cochat/json.hpp>

#include "base/errors.hpp"
#include "base/json_access.hpp"
#include "base/json_parser.hpp"
#include "base/memory.hpp"

namespace cochat::wire::gemini {
namespace {

[[noreturn]] void throw_bad_path(std::string_view path) {
  throw reply_error("the reply has a piece of arguments that fits no place: " + excerpt(path));
}

/// Takes the likes of `['a b']` from the front of `rest`, with the escapes of RFC 9535.
std::optional<std::string> take_quoted_name(std::string_view& rest) {
  const char quote = rest[1];
  std::string as_json = "\"";
  std::size_t at = 2;
  for (; at + 1 < rest.size() && rest[at] != quote; ++at) {
    const bool is_escaped = rest[at] == '\\';
    if (is_escaped) ++at;
    if (is_escaped ? rest[at] != '\'' : rest[at] == '"') as_json += '\\';
    as_json += rest[at];
  }
  if (at + 1 >= rest.size() || rest[at + 1] != ']') return std::nullopt;
  rest.remove_prefix(at + 2);
  const ParsedJson name = parse_leniently(as_json + '"', 1);
  if (name.error || name.was_repaired) return std::nullopt;
  return std::string(text_of(&name.value));
}

/// The member `name` of `holder`, which may be new, or null if that is no object.
json::value* step_to(json::value& holder, std::string_view name) {
  return holder.is_null() || holder.is_object() ? &object_in(holder)[name] : nullptr;
}

/// Takes one step from the front of `rest`. Null if it is bad, or an index that skips.
json::value* take_step(json::value& holder, std::string_view& rest) {
  if (rest.starts_with('.')) {
    const std::string_view name = rest.substr(1, rest.find_first_of(".[", 1) - 1);
    rest.remove_prefix(1 + name.size());
    return name.empty() ? nullptr : step_to(holder, name);
  }
  if (rest.starts_with("['") || rest.starts_with("[\"")) {
    const std::optional<std::string> name = take_quoted_name(rest);
    return name ? step_to(holder, *name) : nullptr;
  }
  const std::size_t end = rest.find(']');
  const std::optional<std::size_t> index = rest.starts_with('[') && end != rest.npos
                                               ? whole_number<std::size_t>(rest.substr(1, end - 1))
                                               : std::nullopt;
  if (!index || !(holder.is_null() || holder.is_array())) return nullptr;
  rest.remove_prefix(end + 1);
  json::array& items = array_in(holder);
  if (*index == items.size()) items.emplace_back(nullptr);
  return items.if_contains(*index);
}

}  // namespace

void StreamedArguments::add(const JsonNode& call) {
  if (const JsonNode* whole = member(&call, "args")) {
    open_text_ = nullptr;
    if (!whole->is_object()) throw reply_error("the reply has arguments that are no object");
    hold(weight_of(*whole));
    for (const JsonNode& each : whole->get_object())
      arguments_.get_object()[each.key()] = each.copy();
  }
  for (const JsonNode& piece : items_of(member(&call, "partialArgs"))) {
    const std::string_view path = text_of(member(&piece, "jsonPath"));
    const JsonNode* text = member(&piece, "stringValue");
    const JsonNode* scalar = member(&piece, "numberValue");
    if (scalar == nullptr) scalar = member(&piece, "boolValue");
    if (text == nullptr && scalar != nullptr && !scalar->is_structured()) {
      hold(text_of(scalar).size());
      place_of(path) = scalar->copy();
    } else if (text == nullptr && piece.find("nullValue") != nullptr) {
      place_of(path) = nullptr;
    } else if (text != nullptr || is_in_text()) {
      add_text(path, text_of(text), is_true(member(&piece, "willContinue")));
    }
  }
}

void StreamedArguments::add_text(std::string_view path, std::string_view piece,
                                 bool will_continue) {
  if (open_text_ == nullptr || path != open_path_) {
    json::value& place = place_of(path);
    open_text_ = place.is_string() && unfinished_.erase(std::string(path)) > 0
                     ? &place.get_string()
                     : &place.emplace_string();
    open_path_ = path;
  }
  hold(piece.size());
  open_text_->append(piece);
  if (!will_continue) open_text_ = nullptr;
}

std::string StreamedArguments::take() {
  open_text_ = nullptr;
  unfinished_.clear();
  turn_->release(std::exchange(held_bytes_, 0));
  return to_json(std::exchange(arguments_, json::object()));
}

json::value& StreamedArguments::place_of(std::string_view path) {
  if (std::exchange(open_text_, nullptr) != nullptr) unfinished_.insert(open_path_);
  if (path.size() < 2 || !path.starts_with('$')) throw_bad_path(path);
  json::value* place = &arguments_;
  hold(path.size());
  std::size_t depth = 0;
  for (std::string_view rest = path.substr(1); !rest.empty();) {
    if (++depth > turn_->limits().json_depth)
      throw limit_error("a call's arguments", "json_depth", turn_->limits().json_depth);
    place = take_step(*place, rest);
    if (place == nullptr) throw_bad_path(path);
    if (place->is_null()) hold(2 * sizeof(json::key_value_pair));
  }
  return *place;
}

void StreamedArguments::hold(std::size_t bytes) {
  turn_->hold(bytes);
  held_bytes_ += bytes;
}

}  // namespace cochat::wire::gemini
