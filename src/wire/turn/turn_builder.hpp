#pragma once

#include <cochat/chunk.hpp>
#include <cochat/limits.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json_node.hpp"
#include "wire/dialect.hpp"

namespace cochat::wire {

/// For a piece of arguments whose call has not started.
[[noreturn]] void throw_stray_arguments();

/// Makes the chunks of one choice that comes as items or blocks, each of which has its `position`
/// in the turn. There is no chunk until there is something to say, so a failure before that leaves
/// no trace. Throws an `Error` of kind `limit`.
class TurnBuilder {
 public:
  TurnBuilder(const Dialect& dialect, const Expectation& expected, const Limits& limits)
      : dialect_(&dialect), host_(expected.host), binding_(expected.binding), limits_(limits) {}

  const Dialect& dialect() const noexcept { return *dialect_; }
  const Limits& limits() const noexcept { return limits_; }
  std::size_t content_size() const noexcept { return content_size_; }
  bool has_text() const noexcept { return content_size_ > 0 || has_refusal_; }
  bool has_reasoning() const noexcept { return last_thinker_.has_value(); }

  /// What every later chunk starts as.
  ChatChunk& envelope() noexcept {
    arguments_ = ChatChunk();
    return envelope_;
  }
  /// Takes the `id` and `model` of `answer`, unless they are known.
  void identify(const JsonNode* answer);
  /// Takes a report, which goes out with the first chunk and the last.
  void report(const std::optional<Usage>& usage);

  // Those that add a text do nothing if it is empty.

  void add_content(std::string_view text, const Logprobs* logprobs = nullptr);
  void add_refusal(std::string_view text);
  /// A blank line comes first if the reasoning so far ends with that of another item.
  void add_reasoning(std::size_t position, std::string_view text);
  void add_annotation(const json::value& annotation);
  /// Returns the index of a new call.
  int number_call();
  void name_call(int index, std::string_view id, std::string_view name);
  void add_arguments(int index, std::string_view text);
  /// Does what those two do, for a call whose input is any text.
  void add_to_custom_call(int index, std::string_view id, std::string_view name,
                          std::string_view input);
  /// Shows that the server is at work on something that is no output, so that it is not idle.
  void add_progress();

  /// Says that the item `native` has begun, if it is the use of a server tool.
  void begin_item(std::size_t position, const json::object& native);
  /// Adds a finished item. One that `is_bare` says nothing that the content and calls do not, so it
  /// waits until there is one that does.
  void finish_item(TurnItem item, bool is_bare);
  /// Ends that wait. It shows where a text ended, so that a later citation is not taken for its
  /// own.
  void give_items();

  /// Takes back `item`, which must be the last text or call if it is either.
  void withdraw(TurnItem item);

  /// Ends the answer, or throws the `Error` that `reason` stands for.
  void finish(std::string_view reason);

  /// Counts what a decoder keeps from one event to the next.
  void hold(std::size_t bytes);
  void release(std::size_t bytes) noexcept { held_bytes_ -= bytes; }
  std::size_t held_bytes() const noexcept { return held_bytes_; }

  /// Where chunks go from now on: the next one to `first` if that is given, and the others to
  /// `out`.
  void write_to(std::vector<ChatChunk>& out, ChatChunk* first = nullptr) noexcept {
    out_ = &out;
    first_ = first;
  }
  bool awaits_first() const noexcept { return first_ != nullptr; }

 private:
  ChoiceDelta& add_chunk();
  ChoiceDelta& add_like(const ChatChunk& model);
  ChatChunk& queue_chunk();
  void begin(ChatChunk& chunk);
  void give(std::vector<TurnItem> items);

  const Dialect* dialect_;
  std::string host_;
  std::string binding_;
  Limits limits_;
  std::vector<ChatChunk>* out_ = nullptr;
  ChatChunk* first_ = nullptr;
  ChatChunk envelope_{ChoiceDelta()};
  ChatChunk arguments_;  // The last such chunk, whose memory the next takes over if it is free.
  std::optional<Usage> usage_;
  std::size_t content_size_ = 0;
  std::optional<std::size_t> last_thinker_;
  std::size_t call_count_ = 0;
  std::size_t held_bytes_ = 0;
  std::vector<TurnItem> waiting_items_;
  bool has_begun_ = false;
  bool has_refusal_ = false;
  bool has_items_ = false;
};

}  // namespace cochat::wire
