#include "wire/reply/sse_parser.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace cochat::wire {
namespace {

/// The first CR or LF. Windows keep the search for one of them from running far past the other.
std::size_t find_line_end(std::string_view text) {
  constexpr std::size_t window_size = 2048;
  for (std::size_t start = 0; start < text.size(); start += window_size) {
    const std::string_view window = text.substr(start, window_size);
    const std::size_t lf = window.find('\n');
    const std::size_t end = std::min(lf, window.substr(0, lf).find('\r'));
    if (end != std::string_view::npos) return start + end;
  }
  return std::string_view::npos;
}

/// Empties `text`, and lets go of the memory that a large event left behind.
void recycle(std::string& text) {
  text.clear();
  if (text.capacity() > 4096) text.shrink_to_fit();
}

void check_size(std::size_t size, std::size_t limit, std::size_t allowance = 0) {
  if (size > allowance && size - allowance > limit) {
    throw limit_error("an event", "event_bytes", limit);
  }
}

constexpr std::size_t field_name_allowance = 16;

void move_cursor(SseCursor& cursor, std::string_view field, std::string_view value) {
  if (field == "id") {
    cursor.next_id = value;
  } else if (const auto milliseconds = whole_number<std::uint32_t>(value)) {
    cursor.retry.emplace(*milliseconds);
  }
}

}  // namespace

std::optional<SseEvent> SseParser::next(std::string_view& input) {
  if (was_dispatched_) reset_event();
  while (!input.empty()) {
    if (std::exchange(is_after_cr_, false) && input.front() == '\n') {
      input.remove_prefix(1);
      continue;
    }
    const std::size_t end = input.front() == '\n' ? 0 : find_line_end(input);
    if (end == std::string_view::npos) {
      hold(std::exchange(input, {}));
      break;
    }
    std::string_view line = input.substr(0, end);
    const bool is_held = !line_.empty();
    if (is_held) {
      hold(line);
      input.remove_prefix(end);
      line = line_;
    } else {
      check_size(line.size(), max_event_bytes_, field_name_allowance);
    }
    if (has_data_ && !line.empty() && starts_next_event(line)) return dispatch();
    if (!is_held) input.remove_prefix(end);
    is_after_cr_ = input == "\r";
    input.remove_prefix(input.starts_with("\r\n") ? 2 : 1);
    if (std::optional<SseEvent> event = line.empty() ? dispatch() : take_line(line)) return event;
  }
  own_data();
  return std::nullopt;
}

bool SseParser::is_at_rest() const noexcept {
  const bool is_blank = !has_data_ && name_.empty() && error_field_.empty();
  return (was_dispatched_ || is_blank) && has_seen_sse_ && !is_first_line_ && !is_after_cr_ &&
         line_.empty() && stray_.empty();
}

std::optional<SseEvent> SseParser::finish() {
  if (was_dispatched_) reset_event();
  if (has_data_ && starts_next_event(line_)) return dispatch();
  cursor_ = nullptr;  // A stream resumes before an event that was cut.
  const std::string line = std::exchange(line_, {});
  const bool is_cut_name = !line.empty() && std::string_view("data").starts_with(line);
  if (!line.empty()) read_line(is_cut_name ? std::string_view("data") : line);
  own_data();
  std::optional<SseEvent> event = dispatch();
  if (event) event->is_ended = false;
  return event;
}

void SseParser::reset_event() {
  if (is_data_owned_) recycle(owned_data_);
  if (!error_field_.empty()) recycle(error_field_);
  if (!name_.empty()) recycle(name_);
  data_ = {};
  if (std::exchange(is_stray_whole_, false)) recycle(stray_);
  has_data_ = is_data_owned_ = is_data_partial_ = was_dispatched_ = false;
}

void SseParser::hold(std::string_view part_of_line) {
  const std::size_t size = line_.size() + part_of_line.size();
  check_size(size, max_event_bytes_, field_name_allowance);
  // How often a long line moves must not depend on where the first read cut it.
  line_.reserve(std::bit_ceil(size));
  line_ += part_of_line;
}

bool SseParser::has_whole_data() {
  if (!has_data_ || is_data_partial_) return false;
  const std::string_view data = trimmed(data_);
  is_data_partial_ =
      !(data.starts_with('{') || data == "[DONE]") || !JsonDepth().add(data).is_whole();
  return !is_data_partial_;
}

bool SseParser::starts_next_event(std::string_view line) {
  const bool is_data = line.starts_with("data:");
  const bool is_next = is_data || line.starts_with('{') || line.starts_with('[') ||
                       (line.starts_with("event:") && !name_.empty());
  if (!is_next || !has_whole_data()) return false;
  lacks_blank_lines_ |= is_data;
  return true;
}

/// Reads a line that is not blank, and gives the event if that needs no blank line.
std::optional<SseEvent> SseParser::take_line(std::string_view line) {
  const bool is_data = lacks_blank_lines_ && line.starts_with("data:");
  read_line(line);
  if (!line_.empty()) {
    // Data that is not yet owned is the end of this line. It may be large, so it is not copied.
    if (has_data_ && !std::exchange(is_data_owned_, true)) {
      line_.erase(0, line_.size() - data_.size()).swap(owned_data_);
      data_ = owned_data_;
    }
    recycle(line_);
  }
  return is_stray_whole_ || (is_data && has_whole_data()) ? dispatch() : std::nullopt;
}

/// A server that fails in mid-stream may write its usual error body there, even in several lines.
void SseParser::read_stray_line(std::string_view line) {
  constexpr std::size_t max_size = 65536;
  if (!has_seen_sse_ && foreign_text_.empty()) foreign_text_ = excerpt(line);
  if (stray_.empty()) {
    if (!line.starts_with('{') && !line.starts_with('[')) return;
    stray_depth_ = JsonDepth();
  }
  if (stray_.size() + line.size() > max_size) return recycle(stray_);
  stray_ += line;
  is_stray_whole_ = stray_depth_.add(line).is_whole();
}

void SseParser::read_line(std::string_view line) {
  if (std::exchange(is_first_line_, false)) line = without_byte_order_mark(line);
  const std::size_t colon = line.starts_with("data:") ? 4 : std::min(line.find(':'), line.size());
  const std::string_view field = line.substr(0, colon);
  std::string_view value = line.substr(std::min(colon + 1, line.size()));
  if (value.starts_with(' ')) value.remove_prefix(1);

  if (field == "data") {
    add_data(value);
  } else if (field == "event") {
    name_ = trimmed(value) == "message" ? "" : trimmed(value);
  } else if (field == "error") {
    error_field_ = value;
  } else if (field == "id" || field == "retry") {
    if (cursor_ != nullptr) move_cursor(*cursor_, field, value);
  } else if (!line.starts_with(':')) {
    return read_stray_line(line);
  }
  if (!stray_.empty()) recycle(stray_);
  if (!std::exchange(has_seen_sse_, true)) foreign_text_.clear();
}

void SseParser::add_data(std::string_view value) {
  if (!has_data_ && value.starts_with(':')) return;  // A proxy has wrapped a comment.
  if (!std::exchange(has_data_, true)) {
    check_size(value.size(), max_event_bytes_);
    data_ = value;
    return;
  }
  is_data_partial_ = true;
  check_size(data_.size() + 1 + value.size(), max_event_bytes_);
  own_data();
  data_ = owned_data_.append(1, '\n').append(value);
}

void SseParser::own_data() {
  if (has_data_ && !std::exchange(is_data_owned_, true)) data_ = owned_data_.assign(data_);
}

std::optional<SseEvent> SseParser::dispatch() {
  is_first_line_ = false;
  if (cursor_ != nullptr) cursor_->last_id = cursor_->next_id;
  if (!has_data_ && name_ != "error" && error_field_.empty() && !is_stray_whole_) {
    reset_event();
    return std::nullopt;
  }
  was_dispatched_ = true;
  return SseEvent{name_, data_, error_field_, true,
                  is_stray_whole_ ? std::string_view(stray_) : ""};
}

}  // namespace cochat::wire
