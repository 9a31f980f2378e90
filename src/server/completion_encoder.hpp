#pragma once

#include <cochat/chunk.hpp>
#include <cochat/completion.hpp>
#include <cstddef>
#include <string>
#include <string_view>

#include "server/normalizer.hpp"

namespace cochat::server {

/// Turns the chunks of one answer into one `chat.completion` body.
class CompletionEncoder {
 public:
  /// Returns about how many bytes are held now. Throws as `Accumulator::add()` does.
  std::size_t add(ChatChunk& chunk);
  /// The body, once. It names `asked_model` unless that is empty.
  std::string finish(std::string_view asked_model);

 private:
  Normalizer normalizer_;
  Accumulator answer_;
  std::size_t bytes_ = 0;
};

}  // namespace cochat::server
