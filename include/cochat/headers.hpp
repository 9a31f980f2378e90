#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cochat {

/// HTTP headers as names and values, in order.
using Headers = std::vector<std::pair<std::string, std::string>>;

/// Whether the name of a header or a query parameter suggests a credential, as `Authorization`,
/// `X-Api-Key` and `Cookie` do. cochat hides such values, and sends them to one provider only.
bool is_secret_name(std::string_view name);

}  // namespace cochat
