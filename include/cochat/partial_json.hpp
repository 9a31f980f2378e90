#pragma once

#include <boost/json/value.hpp>
#include <cochat/chunk.hpp>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace cochat {

/// Reads JSON that arrives in pieces, and keeps the value so far. The value is extended in place,
/// so reading it after every piece still takes time linear in the size of the text.
class PartialJson {
 public:
  /// A parser whose value is null.
  PartialJson();
  /// Takes over another parser, which may then only be assigned to or destroyed.
  PartialJson(PartialJson&&) noexcept;
  /// Takes over another parser, as the move constructor does.
  PartialJson& operator=(PartialJson&&) noexcept;
  /// Frees the value.
  ~PartialJson();

  /// Reads the next piece, which may end anywhere. Returns `!failed()`.
  bool write(std::string_view piece);
  /// Says that no more will come, and returns whether the text was one whole JSON value.
  bool finish();

  /// The value so far. Open strings, arrays and objects hold what has come. A number or literal
  /// appears once it has ended, and a member once its value has. Strings are valid UTF-8.
  const boost::json::value& value() const noexcept;
  /// Whether the text is not JSON, or nests over 128 deep. `value()` then stays as it was.
  bool failed() const noexcept;

 private:
  friend class PartialAnswer;
  class Parser;
  explicit PartialJson(bool is_answer);
  std::unique_ptr<Parser> parser_;
};

/// The JSON so far in choice 0 of a stream: its content, and each tool call's arguments.
class PartialAnswer {
 public:
  PartialAnswer() = default;

  /// Reads one chunk. Throws an `Error` of kind `malformed` if a tool call's index leaves a gap.
  void add(const ChatChunk& chunk);

  /// The content so far, less any think tags before it and a Markdown code fence around it.
  const PartialJson& content() const noexcept { return content_; }
  /// The arguments so far, by the call's index. The span is valid until the next `add()`.
  std::span<const PartialJson> arguments() const noexcept;

 private:
  PartialJson content_{true};
  std::vector<PartialJson> arguments_;
};

}  // namespace cochat
