#pragma once

#include <boost/json/value.hpp>
#include <cochat/chunk.hpp>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/json_writer.hpp"
#include "base/namespaces.hpp"
#include "server/dialects/normalizer.hpp"
#include "server/dialects/served_dialect.hpp"

namespace cochat::wire {

/// One item or block of an answer that is being served.
struct ServedItem {
  enum Kind { text, refusal, reasoning, call, other };

  /// What a call is of, in a dialect that has more than functions.
  enum Tool { function, custom, tool_search };

  Kind kind;
  Tool tool = function;
  std::size_t index = 0;  ///< It is set when the item is next to be written.
  std::string said = {};  ///< Its text or arguments, as far as they are kept.
  std::string call_id = {};
  std::string name = {};
  std::string token = {};     ///< The signature of reasoning, or the wrapper in its place.
  json::object members = {};  ///< The provider's own, if it has the caller's dialect.
  json::array annotations = {};
  std::vector<TokenLogprob> logprobs = {};
  std::size_t bytes = 0;
  bool is_started = false;
  bool is_closed = false;
  bool is_withdrawn = false;
};

/// Turns the first choice of an answer into items that never overlap, for a dialect that has such.
/// The first unfinished item is written as it arrives, and those after it wait. A call is
/// unfinished until the answer ends, since providers interleave the arguments of several.
class TurnEncoder : public AnswerEncoder {
 public:
  /// Throws an `Error` of kind `limit` if it would hold more than `Limits::answer_bytes`.
  void add(ChatChunk& chunk, std::string& out) final;
  void finish(const std::optional<Usage>& usage, std::string& out) final;
  /// Each byte is held in its item, in `output()`, and in the events that repeat them. An id that
  /// carries it adds a copy, and two in base64.
  std::size_t held_bytes() const noexcept final { return (has_items_in_ids() ? 7 : 3) * held_; }

 protected:
  /// How a dialect differs, besides in its events.
  struct Rules {
    Api api;
    std::string_view id_prefix;
    bool repeats_output = false;   ///< Whether a stream ends with all of its items.
    bool parts_texts = false;      ///< Whether its readers put a blank line between two texts.
    bool has_other_tools = false;  ///< Than functions.
    bool can_withdraw = false;     ///< Whether it can take back an item, or all calls.
  };

  TurnEncoder(const Rules& rules, const AnswerForm& form)
      : rules_(rules), form_(form), normalizer_(rules.can_withdraw) {}

  /// Whether the dialect's readers know this annotation, which it may first reshape.
  virtual bool takes_annotation(json::object& annotation) const = 0;
  /// Whether an item of the provider's, which is neither text nor call, is served as it is.
  /// `reasoning` is what has been shown of it.
  virtual bool passes(const TurnItem& item, std::string_view reasoning) const = 0;
  /// Appends the whole of a closed item.
  virtual void append_item(std::string& out, const ServedItem& item) const = 0;

  // The events of a stream, and then its end or the whole body.

  virtual void write_start(const std::optional<Usage>& usage) = 0;
  virtual void write_item_start(const ServedItem& item) = 0;
  virtual void write_piece(const ServedItem& item, std::string_view piece,
                           std::span<const TokenLogprob> logprobs) = 0;
  virtual void write_annotation(const ServedItem& item, std::size_t index) = 0;
  virtual void write_item_end(const ServedItem& item) = 0;
  virtual void write_end(const std::optional<Usage>& usage) = 0;

  /// Sets where events go, and writes the start if that is due.
  void begin(const ChatChunk& first, std::string& out);
  std::string& out() const noexcept { return *out_; }
  JsonWriter open_event(std::string_view type) const;
  void close_event(JsonWriter& event) const;

  bool is_streamed() const noexcept { return form_.is_streamed; }
  bool has_items_in_ids() const noexcept { return form_.has_items_in_ids; }
  const Identity& identity() const noexcept { return *identity_; }
  /// Adds the array of the finished items.
  void add_output(JsonWriter& object, std::string_view name) const;
  const FinishReason& finish_reason() const noexcept { return finish_reason_; }
  /// The unmodelled members of the chunk that had the finish reason.
  const json::object& ending() const noexcept { return ending_; }
  bool is_last(const ServedItem& item) const noexcept { return &item == &items_.back(); }
  /// How many items have taken an index.
  std::size_t written_count() const noexcept { return written_count_; }
  bool has_calls() const noexcept { return !calls_.empty(); }

 private:
  void take(const ChoiceDelta& choice);
  void take_text(ServedItem::Kind kind, std::string_view piece,
                 std::span<const TokenLogprob> logprobs = {});
  void take_call(const ToolCallDelta& piece);
  void take_annotation(json::object annotation);
  void take_signatures(const json::object& extra);
  void take_item(const TurnItem& finished, const Turn& turn);
  void withdraw(const TurnItem& withdrawn);
  void keep_for_wrapper(std::string_view name, json::object members);

  bool needs_wrapper() const noexcept { return !wrapper_.empty() || !wrapped_turn_.items.empty(); }

  ServedItem* open_of(ServedItem::Kind kind) noexcept;
  ServedItem& open(ServedItem::Kind kind);
  void append(ServedItem& item, std::string_view piece,
              std::span<const TokenLogprob> logprobs = {});
  void close_last();
  void write_due();
  std::size_t hold(std::size_t bytes);
  bool keeps_output() const noexcept { return rules_.repeats_output || !is_streamed(); }

  Rules rules_;
  AnswerForm form_;
  std::string* out_ = nullptr;
  std::optional<Identity> identity_;
  Normalizer normalizer_;
  std::deque<ServedItem> items_;  // Those that are not yet written to their end.
  std::vector<ServedItem*> calls_;
  std::size_t written_count_ = 0;
  std::size_t content_size_ = 0;
  bool has_reasoning_ = false;
  bool ends_in_text_ = false;
  json::object wrapper_;  // What the next one will hold, with these items.
  Turn wrapped_turn_;
  std::size_t turn_bytes_ = 0;
  std::size_t wrapper_bytes_ = 0;
  std::size_t wrapper_weight_ = 0;  // When it was last weighed.
  std::string output_;
  FinishReason finish_reason_;
  json::object ending_;
  std::size_t held_ = 0;
};

}  // namespace cochat::wire
