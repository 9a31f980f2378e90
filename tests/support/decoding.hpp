#pragma once

#include <cochat/completion.hpp>
#include <cochat/error.hpp>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/reply_decoder.hpp"

namespace cochat::test {

/// All that a `ReplyDecoder` made of a body.
struct Decoded {
  std::vector<ChatChunk> chunks;
  std::optional<ErrorKind> error;
  std::string message;

  ChatCompletion answer() const {
    Accumulator all;
    for (const ChatChunk& chunk : chunks) all.add(chunk);
    return std::move(all).completion();
  }
  bool operator==(const Decoded&) const = default;
};

/// How to feed a body to the decoder.
struct Delivery {
  std::function<std::size_t()> piece_size = [] { return std::string_view::npos; };
  /// Null turns the shortcut off.
  std::shared_ptr<protocol::PatternCache> patterns = std::make_shared<protocol::PatternCache>();
  Limits limits;
  std::size_t choices = 1;
  std::optional<Error> failure;  ///< How the body ends, if not properly.
};

inline Decoded decode(std::string_view body, const Delivery& delivery = {}) {
  protocol::ReplyDecoder decoder(delivery.limits, delivery.choices, delivery.patterns.get());
  Decoded decoded;
  const auto feed = [&](std::string_view bytes) {
    // A copy of the exact size, so that ASan sees a read past its end or after its time.
    const std::vector<char> piece(bytes.begin(), bytes.end());
    std::string_view input(piece.data(), piece.size());
    for (ChatChunk chunk; decoder.next(input, chunk);) decoded.chunks.push_back(chunk);
  };
  try {
    while (!body.empty() && !decoder.is_complete()) {
      const std::string_view piece = body.substr(0, delivery.piece_size());
      feed(piece);
      body.remove_prefix(piece.size());
    }
    decoder.end(delivery.failure);
    feed("");
  } catch (const Error& error) {
    decoded.error = error.kind();
    decoded.message = error.what();
  }
  return decoded;
}

}  // namespace cochat::test
