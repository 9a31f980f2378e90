#include "wire/shortcut/event_template.hpp"

#include <algorithm>
#include <cstring>

#include "base/footprint.hpp"

namespace cochat::wire {

// Most of the time of a fast stream is spent here.
[[gnu::flatten]] std::size_t EventTemplate::match(std::string_view input, Values& values) const {
  const char* at = input.data();
  const char* const end = end_of(input);
  char* scratch = values.scratch.data();
  ScalarValue* value = values.holes.data();
  for (const Step& step : steps_) {
    if (step.size > static_cast<std::size_t>(end - at) ||
        std::memcmp(at, text_.data() + step.begin, step.size) != 0)
      return 0;
    at += step.size;
    if (!step.has_hole) break;
    const char* const next = read_scalar(step.type, at, end, scratch, *value++);
    // Decoders take an empty text for none.
    if (next == nullptr || (next == at && !step.destinations.empty())) return 0;
    at = next;
  }
  return at - input.data();
}

void EventTemplate::fill(const Values& values, DecodedEvent& decoded) const {
  note_items(text_, steps_);
  const ScalarValue* value = values.holes.data();
  for (const Step* step = steps_.data(); step->has_hole; ++step, ++value) {
    for (const Destination& destination : step->destinations) put(*value, destination, decoded);
  }
}

void EventTemplate::plan_steps() {
  steps_.clear();
  steps_.reserve(std::ranges::count(holes_, true, &Hole::is_open) + 1);
  std::size_t at = 0;
  const auto step_to = [&](std::size_t end) {
    return Step{
        static_cast<std::uint16_t>(at), static_cast<std::uint16_t>(end - at), false, {}, {}};
  };
  for (const Hole& hole : holes_) {
    if (!hole.is_open) continue;
    Step& step = steps_.emplace_back(step_to(hole.begin));
    step.has_hole = true;
    step.type = hole.type;
    step.destinations = hole.destinations;
    at = hole.end;
  }
  steps_.push_back(step_to(text_.size()));
}

void EventTemplate::assign(std::string_view data, std::vector<Hole> holes) {
  text_ = data;
  holes_ = std::move(holes);
  plan_steps();
}

void EventTemplate::close_holes_of(const EventTemplate& other) {
  holes_ = other.holes_;
  for (Hole& hole : holes_) hole.is_open = false;
}

void EventTemplate::open_where_different(const Values& values) {
  const ScalarValue* value = values.holes.data();
  for (Hole& hole : holes_) {
    hole.is_open |= value++->spelling() != text().substr(hole.begin, hole.end - hole.begin);
  }
}

void EventTemplate::retrace(std::string_view text, const Values& values) {
  if (text.size() > text_.capacity())
    std::string(text.size() + 16, ' ').swap(text_);  // Not twice as much.
  text_ = text;
  const ScalarValue* value = values.holes.data();
  for (Hole& hole : holes_) {
    hole.begin = static_cast<std::uint16_t>(value->spelt - text.data());
    hole.end = static_cast<std::uint16_t>(hole.begin + value++->spelt_size);
  }
  plan_steps();
}

}  // namespace cochat::wire
