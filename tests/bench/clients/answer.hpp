#pragma once

#include <zlib.h>

#include <cstddef>
#include <cstdio>
#include <string>
#include <string_view>

#include "job.hpp"

namespace bench {

/// Sums over all answers, by which clients are compared.
struct Totals {
  void print() const {
    std::printf("pieces=%zu bytes=%zu checksum=%zu ", pieces, bytes, checksum);
    print_peak_memory();
  }

  std::size_t pieces = 0;
  std::size_t bytes = 0;
  std::size_t checksum = 0;  ///< The sum of each answer's CRC-32.
};

/// Concatenates the text of one answer. It keeps only the last MiB or so, so that the memory that
/// a very long stream needs is the client's own.
class Answer {
 public:
  void append(std::string_view piece) {
    if (piece.empty()) return;
    ++totals_.pieces;
    text_ += piece;
    if (text_.size() > 1'000'000) fold();
  }

  /// Adds the answer to `totals`, and starts another.
  void finish(Totals& totals) {
    fold();
    totals.pieces += totals_.pieces;
    totals.bytes += totals_.bytes;
    totals.checksum += totals_.checksum;
    totals_ = Totals();
  }

 private:
  void fold() {
    const auto* data = reinterpret_cast<const unsigned char*>(text_.data());
    totals_.checksum = crc32_z(totals_.checksum, data, text_.size());
    totals_.bytes += text_.size();
    text_.clear();
  }

  std::string text_;
  Totals totals_;
};

}  // namespace bench
