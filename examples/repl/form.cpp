#include "form.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string.hpp>
#include <cochat/json.hpp>
#include <cochat/text.hpp>
#include <cstdlib>
#include <optional>

namespace repl {
namespace {

namespace json = boost::json;

/// What is at a JSON pointer, or null.
const json::value& at(const json::value& value, json::string_view pointer) {
  static const json::value none;
  boost::system::error_code missing;
  const json::value* found = value.find_pointer(pointer, missing);
  return found != nullptr ? *found : none;
}

std::string shown(const json::value& value) {
  return cochat::printable_line(value.is_string() ? std::string(value.get_string())
                                                  : cochat::to_json(value));
}

/// What a field may hold, with the title of each if it has one. It is empty for a free field.
std::vector<std::pair<json::value, std::string>> choices_of(const json::value& field) {
  std::vector<std::pair<json::value, std::string>> choices;
  for (const char* list : {"/enum", "/oneOf", "/items/enum", "/items/anyOf"}) {
    if (!at(field, list).is_array()) continue;
    for (const json::value& each : at(field, list).get_array()) {
      const json::value& title = each.is_object()
                                     ? at(each, "/title")
                                     : at(field, "/enumNames/" + std::to_string(choices.size()));
      choices.emplace_back(each.is_object() ? at(each, "/const") : each,
                           title.is_null() ? "" : " (" + shown(title) + ')');
    }
  }
  return choices;
}

std::string hint_for(const json::value& field) {
  const json::value& type = at(field, "/type");
  std::string hint;
  for (const auto& [value, title] : choices_of(field))
    hint += (hint.empty() ? "" : ", ") + shown(value) + title;
  if (!hint.empty()) return (type == "array" ? "any of, with commas: " : "one of: ") + hint;
  if (type == "boolean") return "y or n";
  return type == "integer" ? "a whole number" : type == "number" ? "a number" : "text";
}

std::optional<json::value> read_choice(const json::value& field, const std::string& typed) {
  for (const auto& [value, title] : choices_of(field)) {
    if (shown(value) == typed) return value;
  }
  return std::nullopt;
}

std::optional<json::value> read_value(const json::value& field, const std::string& typed) {
  const json::value& type = at(field, "/type");
  if (type == "array") {
    json::array values;
    std::vector<std::string> words;
    for (const std::string& word : boost::split(words, typed, boost::is_any_of(","))) {
      const std::optional<json::value> value = read_choice(field, boost::trim_copy(word));
      if (!value) return std::nullopt;
      values.push_back(*value);
    }
    return values;
  }
  if (!choices_of(field).empty()) return read_choice(field, typed);
  if (type == "boolean") {
    const std::string word = boost::to_lower_copy(typed);
    const bool is_yes = word == "y" || word == "yes" || word == "true";
    return is_yes || word == "n" || word == "no" || word == "false"
               ? std::optional<json::value>(is_yes)
               : std::nullopt;
  }
  if (type != "integer" && type != "number") return json::value(typed);
  try {
    json::value number = cochat::parse_json(typed);
    if (number.is_number() && (type == "number" || !number.is_double())) return number;
  } catch (const cochat::Error&) {
    // The person is asked again.
  }
  return std::nullopt;
}

/// The members of a schema that bound a value's size, and their words.
constexpr std::array<std::array<const char*, 3>, 3> bounds{
    {{"/minimum", "/maximum", ""},
     {"/minLength", "/maxLength", " characters"},
     {"/minItems", "/maxItems", " items"}}};

std::string bounds_of(const json::value& field) {
  std::string words;
  for (const auto& [least, most, unit] : bounds) {
    if (at(field, least).is_number()) words += ", at least " + shown(at(field, least)) + unit;
    if (at(field, most).is_number()) words += ", at most " + shown(at(field, most)) + unit;
  }
  return words;
}

double size_of(const json::value& value) {
  if (value.is_array()) return static_cast<double>(value.get_array().size());
  const auto starts_character = [](char byte) { return (byte & 0xC0) != 0x80; };
  if (value.is_string())
    return static_cast<double>(std::ranges::count_if(value.get_string(), starts_character));
  return value.is_number() ? value.to_number<double>() : 0;
}

bool is_in_bounds(const json::value& field, const json::value& value) {
  return std::ranges::none_of(bounds, [&](const auto& bound) {
    const json::value& least = at(field, bound[0]);
    const json::value& most = at(field, bound[1]);
    return (least.is_number() && size_of(value) < size_of(least)) ||
           (most.is_number() && size_of(value) > size_of(most));
  });
}

/// Gives null for a field that is left out.
json::value ask_for(const std::string& name, const json::value& field, bool is_required,
                    LineReader& input) {
  const json::value& fallback = at(field, "/default");
  std::string line =
      at(field, "/title").is_string() ? shown(at(field, "/title")) : shown(json::value(name));
  if (at(field, "/description").is_string()) line += ": " + shown(at(field, "/description"));
  const std::string hint = hint_for(field) + bounds_of(field);
  line += " [" + hint;
  if (!fallback.is_null() || !is_required)
    line += fallback.is_null() ? "; Enter skips it" : "; Enter for " + shown(fallback);
  input.show(line + ']');
  while (true) {
    const std::string typed = boost::trim_copy(input.ask("? "));
    if (typed.empty() && (!fallback.is_null() || !is_required)) return fallback;
    const std::optional<json::value> value =
        typed.empty() ? std::nullopt : read_value(field, typed);
    if (value && is_in_bounds(field, *value)) return *value;
    input.show("It must be " + hint + '.');
  }
}

}  // namespace

cochat::mcp::FormAnswer fill_in(const cochat::mcp::Form& form, LineReader& input) {
  using cochat::mcp::FormAnswer;
  input.show("The MCP server \"" + cochat::printable_line(form.server) +
             "\" asks: " + cochat::printable_line(form.message));
  if (input.choose("Enter y to answer it [y/N]: ") != "y") return FormAnswer::decline();
  const json::value* required = form.schema.if_contains("required");
  json::object values;
  for (const auto& [name, field] : form.schema.at("properties").get_object()) {
    const bool is_required = required != nullptr && required->is_array() &&
                             std::ranges::count(required->get_array(), json::value(name)) > 0;
    json::value value = ask_for(name, field, is_required, input);
    if (!value.is_null()) values[name] = std::move(value);
  }
  if (values.empty()) return FormAnswer::accept(values);
  input.show("The server will get " + shown(values));
  return input.choose("Enter y to send it [y/N]: ") == "y" ? FormAnswer::accept(values)
                                                           : FormAnswer::cancel();
}

}  // namespace repl
