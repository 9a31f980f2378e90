#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "mcp/protocol/message.hpp"

namespace cochat::mcp {

/// Splits a child's output into lines, and holds no more than `max_bytes` of one.
class LineDecoder {
 public:
  class Sink {
   public:
    virtual void on_line(std::string_view line) = 0;
    /// Stands for a line that is too long, as soon as that shows which request it answers.
    virtual void on_lost_response(Incoming response) = 0;

   protected:
    ~Sink() = default;
  };

  explicit LineDecoder(std::size_t max_bytes) noexcept : max_bytes_(max_bytes) {}

  void add(std::string_view bytes, Sink& sink);
  /// Whether a line is so far over the limit that it is unlikely to end.
  bool is_endless() const noexcept { return skipped_bytes_ / 64 > max_bytes_; }

 private:
  void skip(std::string_view piece, bool is_last, Sink& sink);

  std::size_t max_bytes_;
  std::string line_;
  std::size_t skipped_bytes_ = 0;
  std::optional<Envelope> envelope_;  // Of the line that is being skipped, until it is reported.
};

}  // namespace cochat::mcp
