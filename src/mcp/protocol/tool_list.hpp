#pragma once

#include <boost/json/value.hpp>
#include <chrono>
#include <cochat/mcp_tools.hpp>
#include <cstddef>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "mcp/protocol/message.hpp"
#include "mcp/protocol/mirrored_headers.hpp"

namespace cochat::mcp {

/// A tool that can be offered.
struct ListedTool : ToolInfo {
  boost::json::object schema;  ///< As the model gets it.
  MirroredHeaders headers;
};

using ListedTools = std::vector<std::shared_ptr<const ListedTool>>;

/// Gathers the pages of `tools/list`.
class ToolList {
 public:
  ToolList(std::string server, std::size_t max_pages, std::size_t max_bytes,
           bool mirrors_headers) noexcept
      : server_(std::move(server)),
        max_pages_(max_pages),
        max_bytes_(max_bytes),
        mirrors_headers_(mirrors_headers) {}

  /// Returns the cursor to ask for next, if there is one. Throws an `Error` at a limit.
  std::optional<std::string> add_page(Incoming page);
  /// The tools. Those that are in `earlier` come first and in its order, for the prompt cache.
  ListedTools take(const ListedTools& earlier);

  std::set<std::string> warnings;  ///< Why tools were left out.
  std::chrono::milliseconds time_to_live = std::chrono::milliseconds::max();

 private:
  void add_tool(json::value& entry);

  std::string server_;
  std::size_t max_pages_;
  std::size_t max_bytes_;
  bool mirrors_headers_;
  std::size_t bytes_ = 0;
  std::set<std::string> cursors_;
  std::set<std::string> names_;
  ListedTools tools_;
};

}  // namespace cochat::mcp
