#include "turn_rules.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  cochat::fuzz::check_turn("gemini", cochat::fuzz::as_text(data, size));
  cochat::fuzz::decode_both_ways(cochat::fuzz::as_text(data, size),
                                 cochat::test::in_dialect("gemini", {.choices = 2}));
  return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t max_size, unsigned seed) {
  return cochat::fuzz::mutate_events(data, size, max_size, seed);
}
