#include "wire/reply/piece_joiner.hpp"

#include "base/json_parser.hpp"

namespace cochat::wire {

std::string_view PieceJoiner::mend(std::string_view piece, std::string& buffer) {
  buffer.clear();
  while (!piece.empty()) {
    const char32_t half = leading_surrogate(piece);
    if (held_ != 0 && is_low_surrogate(half)) {
      append_code_point(buffer, join_surrogates(std::exchange(held_, 0), half));
    } else {
      buffer += flush();
      if (is_high_surrogate(half)) {
        held_ = half;
      } else {
        buffer += half != 0 ? replacement_character : piece.substr(0, 1);
      }
    }
    piece.remove_prefix(half != 0 ? 3 : 1);
  }
  return buffer;
}

}  // namespace cochat::wire
