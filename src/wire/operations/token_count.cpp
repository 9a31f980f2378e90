#include <cochat/json.hpp>

#include "base/errors.hpp"
#include "base/json_access.hpp"
#include "wire/errors/errors.hpp"
#include "wire/operations/operations.hpp"
#include "wire/reply/usage_decoder.hpp"

namespace cochat::wire {

std::int64_t decode_token_count(const JsonNode& body, std::string_view name) {
  if (const auto count = count_in({member(&body, name)})) return *count;
  if (std::optional<Error> error = find_error(body)) throw *error;
  throw reply_error("the reply has no " + std::string(name) +
                    "; the base URL may be wrong: " + excerpt(json_of(body)));
}

}  // namespace cochat::wire
