#include "base/hash.hpp"

#include <bit>
#include <boost/endian/conversion.hpp>
#include <boost/json/value.hpp>

#include "base/json_access.hpp"

namespace cochat::inline base {

ContentHash& ContentHash::add_text(std::string_view text) noexcept {
  add_number(text.size());
  for (; text.size() >= 8; text.remove_prefix(8)) {
    add_number(boost::endian::load_little_u64(reinterpret_cast<const unsigned char*>(text.data())));
  }
  return add_number(stable_hash(text));
}

ContentHash& ContentHash::add_members(const json::object& members,
                                      std::string_view ignored) noexcept {
  std::uint64_t sum = 0;
  for (const auto& [name, value] : members) {
    if (ignored.empty() || name != ignored)
      sum += ContentHash().add_text(name).add_json(value).value();
  }
  return add_number(sum);
}

ContentHash& ContentHash::add_json(const json::value& value) noexcept {
  if (const auto number = number_of(&value)) {
    // A double cannot tell large whole numbers apart.
    const auto whole = integer_of(&value).value_or(0);
    return add_number(std::bit_cast<std::uint64_t>(*number))
        .add_number(static_cast<std::uint64_t>(whole));
  }
  add_number(static_cast<std::uint64_t>(value.kind()));
  if (value.is_object()) return add_members(value.get_object());
  if (value.is_string()) return add_text(value.get_string());
  for (const json::value& item : items_of(&value)) add_json(item);
  return add_number(value == true ? 1 : 0);
}

}  // namespace cochat::inline base
