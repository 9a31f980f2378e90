// cochat's JSON parser agrees with Boost's.

#include "json_parser_rule.hpp"
#include "require.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view broken = cochat::fuzz::broken_json_rule(cochat::fuzz::as_text(data, size));
  cochat::fuzz::require(broken.empty(), std::string(broken).c_str());
  return 0;
}
