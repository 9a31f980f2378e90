#pragma once

#include <boost/json/value.hpp>
#include <cochat/headers.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "base/namespaces.hpp"

namespace cochat::mcp {

/// `text` as MCP puts it in a header: in base64, unless it is plain ASCII.
std::string header_value(std::string_view text);

/// The arguments of a tool that its schema marks with `x-mcp-header`.
class MirroredHeaders {
 public:
  MirroredHeaders() = default;
  /// Throws an `Error` of kind `malformed` for a mark that the protocol forbids.
  explicit MirroredHeaders(const json::object& schema);

  Headers of(const json::object& arguments) const;

 private:
  using Path = std::vector<std::string>;
  struct Mark {
    std::string header;
    Path path;
  };

  /// `path` is null where more than `properties` lead to `schema`.
  void find_marks(const json::object& schema, Path* path);

  std::vector<Mark> marks_;
};

}  // namespace cochat::mcp
