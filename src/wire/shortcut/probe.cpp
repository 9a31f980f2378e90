#include "wire/shortcut/probe.hpp"

#include <boost/json/parse.hpp>
#include <cochat/error.hpp>
#include <string>

#include "base/json_access.hpp"
#include "base/json_parser.hpp"

namespace cochat::wire {
namespace {

/// It changes if it is trimmed, cut, or put in one case.
std::string string_mark() { return " Mark é" + std::string(256, '_') + ' '; }

json::value value_of_mark(Scalar::Type type, std::string_view mark) {
  if (type == Scalar::Type::string) return json::string(mark);
  return json::parse(type == Scalar::Type::counts ? '[' + std::string(mark) + ']'
                                                  : std::string(mark));
}

}  // namespace

Probe::Probe(const SseEvent& event, const AnswerDecoder& decoder, std::size_t max_depth)
    : event_(&event), decoder_(&decoder), max_depth_(max_depth), decoded_(decode(event.data)) {}

std::optional<DecodedEvent> Probe::decode(std::string_view text) {
  ++cost_;
  JsonTree tree;
  const ParsedNode parsed = parse_leniently(text, max_depth_, tree);
  if (parsed.error || parsed.was_repaired || !parsed.value->is_object()) return std::nullopt;
  try {
    return decoder_->decode_alone(event_->name, *parsed.value);
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::optional<std::vector<Destination>> Probe::trace(const Scalar& scalar) {
  if (scalar.type == Scalar::Type::space) return std::vector<Destination>();
  if (scalar.is_keyword) return std::nullopt;  // No mark can show what it does.
  // The scalar's own value may be one of the marks, and a decoder may take only some numbers.
  const auto by_both = [&](std::string_view one, std::string_view other) {
    auto destinations = trace(scalar, one);
    return destinations && destinations == trace(scalar, other) ? destinations : std::nullopt;
  };
  if (scalar.type == Scalar::Type::count) return by_both("99999999999901", "1234567");
  if (scalar.type == Scalar::Type::number) return by_both("-98765.25", "43210.75");
  if (scalar.type == Scalar::Type::counts) return by_both("251,7,253", "254,255");
  auto destinations = trace(scalar, string_mark());
  if (!destinations) return destinations;
  if (!destinations->empty()) return scalar.begin < scalar.end ? destinations : std::nullopt;
  const std::string without =
      std::string(event_->data).erase(scalar.begin, scalar.end - scalar.begin);
  return decode(without) == decoded_ ? destinations : std::nullopt;
}

// The scalar is only copied if its own value, put where the mark went, gives what the event itself
// decodes to.
std::optional<std::vector<Destination>> Probe::trace(const Scalar& scalar, std::string_view mark) {
  const std::string_view text = event_->data;
  const json::value wanted = value_of_mark(scalar.type, mark);
  std::optional<DecodedEvent> marked =
      decode(std::string(text).replace(scalar.begin, scalar.end - scalar.begin, mark));
  if (!marked || !destinations_of(wanted, *decoded_).empty()) return std::nullopt;

  std::string scratch(text.size(), '\0');
  char* room = scratch.data();
  ScalarValue own{};
  read_scalar(scalar.type, text.data() + scalar.begin, end_of(text), room, own);
  std::vector<Destination> destinations = destinations_of(wanted, *marked);
  for (const Destination& destination : destinations) put(own, destination, *marked);
  if (marked != decoded_) return std::nullopt;
  return destinations;
}

}  // namespace cochat::wire
