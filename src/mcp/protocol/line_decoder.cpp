#include "mcp/protocol/line_decoder.hpp"

#include <utility>

namespace cochat::mcp {

void LineDecoder::add(std::string_view bytes, Sink& sink) {
  while (!bytes.empty()) {
    const std::string_view piece = bytes.substr(0, bytes.find('\n'));
    const bool is_last = piece.size() < bytes.size();
    bytes.remove_prefix(piece.size() + std::size_t{is_last});
    if (skipped_bytes_ > 0 || piece.size() > max_bytes_ - line_.size()) {
      skip(piece, is_last, sink);
    } else if (is_last && line_.empty()) {
      sink.on_line(piece);
    } else {
      // Pages that are never written cost nothing, while each move of a long line does.
      if (const std::size_t size = line_.size() + piece.size(); size > line_.capacity())
        line_.reserve(std::min(16 * size, max_bytes_));
      line_ += piece;
      if (is_last) sink.on_line(std::exchange(line_, {}));
    }
  }
}

void LineDecoder::skip(std::string_view piece, bool is_last, Sink& sink) {
  const bool is_first = skipped_bytes_ == 0;
  if (is_first) {
    skipped_bytes_ = line_.size();
    envelope_.emplace().add(std::exchange(line_, {}));
  }
  skipped_bytes_ = is_last ? 0 : skipped_bytes_ + piece.size();
  if (!envelope_) return;
  envelope_->add(piece);
  // Some servers write the id before the result, and others after it.
  if (!is_first && !is_last) return;
  if (std::optional<Incoming> response = envelope_->failed_response(too_large(max_bytes_))) {
    envelope_.reset();
    sink.on_lost_response(std::move(*response));
  }
}

}  // namespace cochat::mcp
