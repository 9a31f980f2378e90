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

#include "base/ids.hpp"
#include "base/json_access.hpp"
#include "values/chunk_access.hpp"
#include "wire/chat/dialect.hpp"
#include "wire/reply/mended_reply.hpp"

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
  std::shared_ptr<wire::PatternCache> patterns = std::make_shared<wire::PatternCache>();
  Limits limits;
  std::size_t choices = 1;
  /// Makes the decoder of another dialect than chat completions.
  std::function<std::unique_ptr<wire::AnswerDecoder>(const Limits&)> make_decoder;
  std::shared_ptr<const wire::AnswerMends> mends;
  std::optional<Error> failure;  ///< How the body ends, if not properly.
};

/// An equal chunk that shares nothing, so that the decoder goes on as after a chunk that was
/// dropped.
inline ChatChunk unshared(ChatChunk chunk) {
  detail::ChunkAccess::extra(chunk);
  for (ChoiceDelta& choice : chunk.edit_choices()) detail::ChunkAccess::extra(choice);
  return chunk;
}

/// `chunk` without the random digits of the ids that cochat made up, so that two runs are equal.
inline ChatChunk with_plain_ids(ChatChunk chunk) {
  const auto is_made_up = [](const auto& each) { return each.id.starts_with(made_up_call_prefix); };
  for (ChoiceDelta& choice : chunk.edit_choices()) {
    if (std::ranges::any_of(choice.tool_calls(), is_made_up))
      detail::ChunkAccess::tool_calls(choice).front().id = made_up_call_prefix;
    if (choice.turn().items.empty()) continue;
    Turn turn = choice.turn();
    for (TurnItem& item : turn.items) {
      if (is_made_up(item)) item.id = made_up_call_prefix;
      if (text_of(member(item.native, "signs")).starts_with(made_up_call_prefix))
        item.native["signs"] = made_up_call_prefix;
    }
    choice.set_turn(std::move(turn));
  }
  return chunk;
}

inline Decoded decode(std::string_view body, const Delivery& delivery = {}) {
  const wire::Expectation expected{.choices = delivery.choices};
  wire::MendedReply decoder(delivery.make_decoder
                                ? delivery.make_decoder(delivery.limits)
                                : wire::chat::make_decoder(delivery.limits, expected),
                            delivery.mends, delivery.patterns.get(), delivery.limits);
  Decoded decoded;
  const auto feed = [&](std::string_view bytes) {
    // A copy of the exact size, so that ASan sees a read past its end or after its time.
    const std::vector<char> piece(bytes.begin(), bytes.end());
    std::string_view input(piece.data(), piece.size());
    for (ChatChunk chunk; decoder.next(input, chunk); chunk = ChatChunk()) {
      decoded.chunks.push_back(
          with_plain_ids(decoded.chunks.size() % 3 == 0 ? chunk : unshared(chunk)));
    }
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
