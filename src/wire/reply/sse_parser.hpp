#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "base/json_depth.hpp"

namespace cochat::wire {

/// One server-sent event.
struct SseEvent {
  std::string_view name;  ///< Empty if it has none, or the default one, "message".
  std::string_view data;
  std::string_view error_field;      ///< llama.cpp once sent errors in a field named `error`.
  bool is_ended = true;              ///< Otherwise the body ended before its blank line.
  std::string_view stray_json = {};  ///< An object or array in lines that are no SSE fields.
};

/// Where a stream can be resumed, and when. It outlasts a connection.
struct SseCursor {
  std::string last_id;  ///< That of the last whole event.
  std::string next_id;
  std::optional<std::chrono::milliseconds> retry;
};

/// Splits server-sent events, as the WHATWG standard defines them, in time linear in their size.
/// Where blank lines are missing, data that is a whole JSON value ends its event too.
/// An event that lies whole in one input is not copied. What it gives out is valid until the next
/// call, and while that input is. Throws an `Error` of kind `limit`.
class SseParser {
 public:
  /// It keeps `cursor` up to date, if there is one.
  explicit SseParser(std::size_t max_event_bytes, SseCursor* cursor = nullptr)
      : max_event_bytes_(max_event_bytes), cursor_(cursor) {
    if (cursor != nullptr) cursor->next_id = cursor->last_id;
  }

  /// How much of the input it has copied and not yet let go.
  std::size_t held_bytes() const noexcept {
    return line_.size() + owned_data_.size() + name_.size() + error_field_.size();
  }

  /// Takes bytes from the front of `input` until an event is whole, or none is left.
  std::optional<SseEvent> next(std::string_view& input);
  /// Whether it is between events, where the same bytes would always give the same event.
  bool is_at_rest() const noexcept;
  /// At the end of the body: the event, perhaps with no data, that was begun and not ended.
  /// Call it until it gives none.
  std::optional<SseEvent> finish();
  /// The start of the text so far, if nothing in it looks like SSE.
  std::string_view foreign_text() const noexcept { return foreign_text_; }

 private:
  void reset_event();
  void hold(std::string_view part_of_line);
  bool has_whole_data();
  bool starts_next_event(std::string_view line);
  std::optional<SseEvent> take_line(std::string_view line);
  void read_line(std::string_view line);
  void read_stray_line(std::string_view line);
  void add_data(std::string_view value);
  void own_data();
  std::optional<SseEvent> dispatch();

  std::size_t max_event_bytes_;
  SseCursor* cursor_;
  std::string_view data_;  // In the caller's input, or in `owned_data_`.

  bool has_data_ = false;
  bool is_data_owned_ = false;
  bool was_dispatched_ = false;
  bool is_after_cr_ = false;
  bool is_first_line_ = true;
  bool has_seen_sse_ = false;
  bool lacks_blank_lines_ = false;
  bool is_data_partial_ = false;  // Its first line is known to be no whole value.
  bool is_stray_whole_ = false;
  std::string line_;  // The start of a line whose end has not come.
  std::string name_;
  std::string error_field_;
  std::string owned_data_;
  std::string foreign_text_;
  std::string stray_;
  JsonDepth stray_depth_;
};

}  // namespace cochat::wire
