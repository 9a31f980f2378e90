#include "server/dialects/wrapper.hpp"

#include <cochat/error.hpp>
#include <cochat/limits.hpp>

#include "base/base64.hpp"
#include "base/errors.hpp"
#include "base/json_access.hpp"
#include "base/json_parser.hpp"
#include "base/json_writer.hpp"
#include "server/dialects/json_charge.hpp"

namespace cochat::wire {
namespace {

constexpr std::string_view wrapper_prefix = "cochat1:";

std::string bytes_in_wrapper(std::string_view token) try {
  return from_base64(token.substr(wrapper_prefix.size()));
} catch (const Error&) {
  return "";
}

}  // namespace

std::string wrap(const json::object& contents) {
  std::string text;
  append_json_object(text, contents);
  return wrap_json(text);
}

std::string wrap_json(std::string_view contents) {
  return with_base64(std::string(wrapper_prefix), contents);
}

bool is_wrapper(const json::value* token) noexcept {
  return text_of(token).starts_with(wrapper_prefix);
}

std::optional<json::value> unwrap(const json::value* token, Reservation& memory) {
  if (!is_wrapper(token)) return std::nullopt;
  ParsedJson parsed = parse_leniently(bytes_in_wrapper(text_of(token)), Limits().json_depth,
                                      JsonCharge::storage(), JsonCharge::storage());
  if (parsed.error || parsed.was_repaired || !parsed.value.is_object()) {
    throw request_error(
        "the signature, id or encrypted content of some reasoning has been cut or changed: "
        "send it back as it came, or leave that reasoning out");
  }
  memory.resize(memory.size() + 2 * weight_of(parsed.value));
  return std::move(parsed.value);
}

}  // namespace cochat::wire
