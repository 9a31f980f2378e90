#include "wire/shortcut/pattern.hpp"

namespace cochat::wire {
namespace {

bool is_numeric(Scalar::Type type) {
  return type == Scalar::Type::count || type == Scalar::Type::number;
}

}  // namespace

Pattern::Pattern(const SseEvent& event, Probe& probe,
                 std::span<const std::shared_ptr<const Pattern>> known)
    : name_(event.name), decoded_(*probe.decoded()), scalars_(find_scalars(event.data)) {
  std::vector<bool> varies(scalars_.size());
  for (const std::shared_ptr<const Pattern>& other : known) {
    if (!is_like(event.data, *other)) continue;
    for (std::size_t i = 0; i < scalars_.size(); ++i) {
      const Scalar& theirs = other->scalars_[i];
      const bool differs = scalars_[i].in(event.data) != theirs.in(other->template_.text());
      if (differs || other->destinations_[i]) varies[i] = true;
      if (theirs.type == Scalar::Type::number) scalars_[i].type = theirs.type;
    }
  }
  template_.assign(event.data, make_holes(varies, probe));
}

/// Whether its own `text` and that of `other` differ only in their scalars.
bool Pattern::is_like(std::string_view text, const Pattern& other) const {
  if (name_ != other.name_ || scalars_.size() != other.scalars_.size()) return false;
  std::size_t our_end = 0;
  std::size_t their_end = 0;
  for (std::size_t i = 0; i < scalars_.size(); ++i) {
    const Scalar& ours = scalars_[i];
    const Scalar& theirs = other.scalars_[i];
    if (ours.type != theirs.type && !(is_numeric(ours.type) && is_numeric(theirs.type)))
      return false;
    if (text.substr(our_end, ours.begin - our_end) !=
        other.template_.text().substr(their_end, theirs.begin - their_end)) {
      return false;
    }
    our_end = ours.end;
    their_end = theirs.end;
  }
  return true;
}

std::vector<EventTemplate::Hole> Pattern::make_holes(const std::vector<bool>& varies,
                                                     Probe& probe) {
  std::vector<EventTemplate::Hole> holes;
  destinations_.resize(scalars_.size());
  for (std::size_t i = 0; i < scalars_.size() && holes.size() < EventTemplate::max_holes; ++i) {
    const Scalar& scalar = scalars_[i];
    if (varies[i]) destinations_[i] = probe.trace(scalar);
    if (!destinations_[i]) continue;
    holes.push_back({static_cast<std::uint16_t>(scalar.begin),
                     static_cast<std::uint16_t>(scalar.end), scalar.type, true, *destinations_[i]});
  }
  return holes;
}

bool Pattern::covers(const Pattern& other) const {
  EventTemplate::Values values;
  return fits({other.name_, other.template_.text(), {}}, values);
}

}  // namespace cochat::wire
