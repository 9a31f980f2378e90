#include <algorithm>
#include <boost/system/error_code.hpp>
#include <string_view>

#include "base/json_access.hpp"
#include "wire/messages/request.hpp"

namespace cochat::wire::messages {
namespace {

/// Walks a schema through its references. A recursive one ends at the bound on depth.
class SchemaWalk {
 public:
  explicit SchemaWalk(const json::value& root) : root_(&root) {}

  bool fits(const json::value& schema, int depth) {
    if (depth > 64 || --steps_left_ < 0) return false;
    if (!schema.is_object()) return true;
    return std::ranges::all_of(schema.get_object(), [&](const json::key_value_pair& each) {
      return keyword_fits(each.key(), each.value(), depth + 1);
    });
  }

 private:
  bool keyword_fits(std::string_view keyword, const json::value& value, int depth) {
    const auto part_fits = [&](const json::value& part) { return fits(part, depth); };
    if (keyword == "minItems") return number_of(&value).value_or(0) <= 1;
    if (keyword == "items") return part_fits(value);
    if (keyword == "$ref") {
      const std::string_view target = text_of(&value);
      if (!target.starts_with('#')) return false;
      boost::system::error_code missing;
      const json::value* found = root_->find_pointer(target.substr(1), missing);
      return found != nullptr && part_fits(*found);
    }
    if (is_one_of(keyword, {"anyOf", "allOf"})) {
      return std::ranges::all_of(items_of(&value), part_fits);
    }
    if (is_one_of(keyword, {"properties", "$defs", "definitions"}) && value.is_object()) {
      return std::ranges::all_of(value.get_object(), [&](const json::key_value_pair& each) {
        return part_fits(each.value());
      });
    }
    return !is_one_of(keyword,
                      {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf",
                       "minLength", "maxLength", "maxItems", "oneOf", "not"});
  }

  const json::value* root_;
  int steps_left_ = 100'000;  // References that share targets can multiply the work at each level.
};

}  // namespace

bool fits_strict_mode(const json::value& schema) { return SchemaWalk(schema).fits(schema, 0); }

}  // namespace cochat::wire::messages
