#include <algorithm>
#include <cmath>
#include <cochat/detail/json_path.hpp>
#include <cochat/json.hpp>
#include <cochat/output_error.hpp>
#include <exception>
#include <map>
#include <utility>
#include <vector>

#include "base/json_access.hpp"
#include "base/text.hpp"

namespace cochat::detail {
namespace {

std::string listed(std::span<const std::string_view> names) {
  std::string list;
  for (const std::string_view name : names) {
    list.append(list.empty() ? "\"" : ", \"").append(name).append("\"");
  }
  return list;
}

/// `json` as an `Integer`, if it is exactly one. Models write 3.0 for 3.
template <class Integer>
std::optional<Integer> exactly(const json::value& json) {
  constexpr double largest_exact = 9007199254740992.0;
  if (json.is_double() && !(std::abs(json.get_double()) <= largest_exact)) return std::nullopt;
  boost::system::error_code error;
  const auto number = json.to_number<Integer>(error);
  return error ? std::nullopt : std::optional(number);
}

/// The error of the alternative that came furthest, or one that tells of all that came as far.
OutputError furthest(const std::vector<OutputError>& errors, const std::string& path) {
  const auto depth = [](const OutputError& error) {
    return std::ranges::count_if(error.path(), [](char c) { return c == '.' || c == '['; });
  };
  const OutputError& first = *std::ranges::max_element(errors, {}, depth);
  std::string all = first.what();
  for (const OutputError& error : errors) {
    if (depth(error) == depth(first) && all.find(error.what()) == all.npos) {
      all.append("; or ").append(error.what());
    }
  }
  if (all == first.what()) return first;
  return {OutputError::mismatch, "no alternative fits (" + excerpt(all, 600) + ")", path};
}

}  // namespace

/// What is known of each value and variant. Alternatives that differ only after a field that holds
/// the variant again would otherwise take time exponential in the depth of the model's JSON.
struct JsonPath::Fits {
  /// Why each of the first alternatives does not fit.
  std::map<std::pair<const json::value*, const Reader*>, std::vector<OutputError>> errors;
};

void JsonPath::first_fit(const json::value& json, std::span<const Reader> readers,
                         void* result) const {
  const JsonPath* root = this;
  while (root->parent_ != nullptr) root = root->parent_;
  if (!root->fits_) root->fits_ = std::make_shared<Fits>();
  std::vector<OutputError> of_a_leaf;
  std::vector<OutputError>& errors =
      json.is_structured() ? root->fits_->errors[{&json, readers.data()}] : of_a_leaf;
  while (errors.size() < readers.size()) {
    try {
      return readers[errors.size()](result, json, *this);
    } catch (const OutputError& error) {
      errors.push_back(error);
    }
  }
  throw furthest(errors, text());
}

void JsonPath::rethrow_as_mismatch() const {
  const std::exception_ptr thrown = std::current_exception();
  std::string message = Error::from(thrown).what();
  std::string path = text();
  try {
    std::rethrow_exception(thrown);
  } catch (const OutputError& inner) {  // From `read_as()`, whose root is this place.
    if (inner.path().starts_with('$') && message.starts_with(inner.path() + ": ")) {
      message.erase(0, inner.path().size() + 2);
      path += inner.path().substr(1);
    }
  } catch (...) {  // NOLINT(bugprone-empty-catch): its message is all that is needed.
  }
  throw OutputError(OutputError::mismatch, message, path);
}

std::string JsonPath::text() const {
  if (parent_ == nullptr) return "$";
  if (index_) return parent_->text() + "[" + std::to_string(*index_) + "]";
  return parent_->text().append(".").append(key_);
}

void JsonPath::expected(std::string_view what, const json::value& found) const {
  std::string shown = found.is_object() ? "an object" : "an array";
  if (found.is_primitive()) shown = to_json(found);
  if (shown.size() > 80) shown = "a long string";
  throw OutputError(OutputError::mismatch, "expected " + std::string(what) + ", found " + shown,
                    text());
}

void JsonPath::null(const json::value& json) const {
  if (!json.is_null()) expected("null", json);
}

bool JsonPath::boolean(const json::value& json) const {
  if (!json.is_bool()) expected("true or false", json);
  return json.get_bool();
}

std::int64_t JsonPath::integer(const json::value& json, std::int64_t least,
                               std::int64_t most) const {
  const std::optional<std::int64_t> number = exactly<std::int64_t>(json);
  if (!number || *number < least || *number > most) {
    expected("an integer from " + std::to_string(least) + " to " + std::to_string(most), json);
  }
  return *number;
}

std::uint64_t JsonPath::natural(const json::value& json, std::uint64_t most) const {
  const std::optional<std::uint64_t> number = exactly<std::uint64_t>(json);
  if (!number || *number > most) expected("an integer from 0 to " + std::to_string(most), json);
  return *number;
}

double JsonPath::number(const json::value& json, double most) const {
  if (!json.is_number()) expected("a number", json);
  const auto number = json.to_number<double>();
  if (!(std::abs(number) <= most)) expected("a smaller number", json);
  return number;
}

std::string JsonPath::string(const json::value& json) const {
  if (!json.is_string()) expected("a string", json);
  return std::string(json.get_string());
}

std::size_t JsonPath::one_of(const json::value& json,
                             std::span<const std::string_view> names) const {
  const auto found = json.is_string()
                         ? std::ranges::find(names, std::string_view(json.get_string()))
                         : names.end();
  if (found == names.end()) expected("one of " + listed(names), json);
  return found - names.begin();
}

const json::array& JsonPath::array(const json::value& json) const {
  if (!json.is_array()) expected("an array", json);
  return json.get_array();
}

const json::array& JsonPath::array(const json::value& json, std::size_t size) const {
  if (array(json).size() != size) expected(std::to_string(size) + " items", array(json).size());
  return json.get_array();
}

const json::object& JsonPath::object(const json::value& json) const {
  if (!json.is_object()) expected("an object", json);
  return json.get_object();
}

const json::object& JsonPath::object(const json::value& json,
                                     std::span<const std::string_view> keys) const {
  for (const json::key_value_pair& member : object(json)) {
    const std::string_view key = member.key();
    if (std::ranges::find(keys, key) != keys.end()) continue;
    throw OutputError(OutputError::mismatch,
                      "no such field; " + (keys.empty() ? "there are none" : "use " + listed(keys)),
                      JsonPath(*this, key).text());
  }
  return json.get_object();
}

const json::value& JsonPath::member(const json::object& parent, bool is_optional) const {
  static const json::value null;
  if (const json::value* found = parent.if_contains(key_)) return *found;
  if (!is_optional) throw OutputError(OutputError::mismatch, "this field is missing", text());
  return null;
}

}  // namespace cochat::detail
