#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace bench {

/// The little of SSE that hand-written clients read. It copies only a line that spans two reads.
class DataLines {
 public:
  /// Calls `on_json` with the payload of each whole `data` line but `[DONE]`.
  template <class Handler>
  void feed(std::string_view bytes, const Handler& on_json) {
    for (std::size_t end = 0; (end = bytes.find('\n')) != std::string_view::npos;) {
      std::string_view line = bytes.substr(0, end);
      bytes.remove_prefix(end + 1);
      if (!unfinished_.empty()) line = unfinished_.append(line);
      if (line.ends_with('\r')) line.remove_suffix(1);
      if (line.starts_with("data: ") && line != "data: [DONE]") on_json(line.substr(6));
      unfinished_.clear();
    }
    unfinished_.append(bytes);
  }

 private:
  std::string unfinished_;
};

}  // namespace bench
