#include "mcp/protocol/tool_names.hpp"

#include <cstdint>

#include "base/hash.hpp"
#include "base/text.hpp"

namespace cochat::mcp {
namespace {

constexpr std::size_t max_name_size = 64;

std::string with_name_letters(std::string text) {
  std::erase_if(text, [](char c) { return (c & 0xC0) == 0x80; });
  std::ranges::replace_if(text, [](char c) { return !is_name_letter(c); }, '_');
  return text;
}

/// The server's part is cut first, since the tool's tells a model more.
std::string joined_name(const ToolNames::Key& tool, std::size_t max_size = std::string::npos) {
  constexpr std::size_t least_of_server = 12;
  std::string server = with_name_letters(tool.first);
  if (server.find_first_of("0123456789-") == 0) server.insert(0, "_");
  const std::string rest = "__" + with_name_letters(tool.second);
  const std::size_t room = std::max(max_size - std::min(max_size, rest.size()), least_of_server);
  return (server.substr(0, room) + rest).substr(0, max_size);
}

std::string hashed_name(const ToolNames::Key& tool, std::uint64_t salt) {
  constexpr std::size_t digits = 8;
  const std::uint64_t hash =
      ContentHash().add_text(tool.first).add_text(tool.second).add_number(salt).value();
  std::string name = joined_name(tool, max_name_size - digits - 1) + '_';
  for (std::size_t i = 0; i < digits; ++i) name += "0123456789abcdef"[(hash >> (4 * i)) & 15];
  return name;
}

}  // namespace

void ToolNames::add(std::span<const Key> tools) {
  std::map<std::string, std::set<Key>> claims;
  for (const Key& tool : tools) {
    if (!names_.contains(tool)) claims[joined_name(tool)].insert(tool);
  }
  for (const auto& [plain, claimants] : claims) {
    for (const Key& tool : claimants) {
      const bool fits = claimants.size() == 1 && plain.size() <= max_name_size;
      std::uint64_t salt = 0;
      std::string name = fits ? plain : hashed_name(tool, salt++);
      while (!taken_.insert(name).second) name = hashed_name(tool, salt++);
      names_.emplace(tool, std::move(name));
    }
  }
}

}  // namespace cochat::mcp
