#include "wire/shortcut/shortcut.hpp"

#include <functional>

namespace cochat::wire {
namespace {

/// Whether `data` lies in `bytes`, and a blank line ends those.
bool is_whole_in(std::string_view bytes, std::string_view data) {
  const std::less<const char*> is_before;
  return (bytes.ends_with("\n\n") || bytes.ends_with("\n\r\n")) &&
         !is_before(data.data(), bytes.data()) && is_before(data.data(), &bytes.back());
}

}  // namespace

DecodedEvent* Shortcut::read(const SseEvent& event, std::string_view bytes) {
  if (!can_fit(event) || !is_trying()) return nullptr;
  EventTemplate::Values values;
  const bool is_like_last = pattern_ && pattern_->fits(event, values);
  if (is_like_last) {
    last_.open_where_different(values);
  } else {
    pattern_ = cache_->find(event, values, pattern_.get());
    if (!pattern_) return nullptr;
    misses_ = 0;
    decoded_ = pattern_->decoded();
    last_.close_holes_of(pattern_->event_template());
  }
  pattern_->event_template().fill(values, decoded_);

  has_bytes_ = bytes.size() <= max_size_ && is_whole_in(bytes, event.data);
  last_.retrace(has_bytes_ ? bytes : event.data, values);
  return &decoded_;
}

}  // namespace cochat::wire
