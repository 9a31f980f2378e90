#pragma once

#include <boost/json/value.hpp>
#include <cochat/limits.hpp>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cochat::protocol {

/// An entry of `GET /models`.
struct ListedModel {
  std::string id;
  std::string owned_by;
  std::int64_t created = 0;
};

/// Throws the `Error` in `body`, or one of kind `malformed`.
std::vector<ListedModel> decode_model_list(std::string_view body, const Limits& limits);

}  // namespace cochat::protocol
