#include "cli/common/wire_log.hpp"

#include <cochat/text.hpp>
#include <mutex>
#include <sstream>
#include <string>

#include "cli/common/terminal.hpp"

namespace cochat::cli {

void log_wire(const WireText& wire) {
  const std::string mark =
      std::to_string(wire.call_id) + (wire.direction == WireText::sent ? " >" : " <");
  std::string lines;
  std::istringstream text(printable(wire.text));
  for (std::string line; std::getline(text, line);) {
    lines.append(mark).append(line.empty() ? "" : " ").append(line) += '\n';
  }
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  write_now(stderr, lines);
}

}  // namespace cochat::cli
