#pragma once

#include <array>
#include <boost/json/value.hpp>
#include <cochat/detail/open_enum.hpp>
#include <cochat/json_source.hpp>
#include <cochat/turn.hpp>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cochat {

namespace detail {
struct Roles {
  enum Value : unsigned char { none, developer, system, user, assistant, tool, other };
  static constexpr std::array<std::string_view, other> names{"",     "developer", "system",
                                                             "user", "assistant", "tool"};
};

struct PartAccess;
}  // namespace detail

/// Who speaks in a message. It compares and switches like an enum, and `name()` gives its text on
/// the wire. `Role("name")` makes one from that text.
///
/// - `Role::system`: instructions.
/// - `Role::developer`: instructions, under the name that OpenAI's reasoning models prefer.
/// - `Role::user`: the user.
/// - `Role::assistant`: the model.
/// - `Role::tool`: the result of a tool call.
/// - `Role::none`: no role was given.
/// - `Role::other`: any other role. `name()` still gives its text.
using Role = detail::OpenEnum<detail::Roles>;

/// One piece of a message that is more than text. Copies share the data, so copying a request
/// does not copy its images.
class ContentPart {
 public:
  /// What a part holds. Later releases may add values.
  enum class Kind {
    text,   ///< Plain text.
    image,  ///< An image.
    audio,  ///< A sound.
    file,   ///< A document.
    other,  ///< A type of part that cochat does not model.
  };

  /// Plain text.
  static ContentPart text(std::string text);
  /// An image at an `https:` or `data:` URL. `detail` is "low", "high", "auto" or empty.
  static ContentPart image_url(std::string url, std::string_view detail = "");
  /// An image from its bytes, such as those of a PNG file with the media type "image/png".
  static ContentPart image(std::string_view bytes, std::string_view media_type,
                           std::string_view detail = "");
  /// A sound from its bytes. `format` is "wav" or "mp3".
  static ContentPart audio(std::string_view bytes, std::string_view format);
  /// A document from its bytes, such as those of a PDF file.
  static ContentPart file(std::string_view bytes, std::string_view media_type,
                          std::string_view filename);
  /// A document that the provider already holds.
  static ContentPart file_id(std::string_view id);
  /// Any part, from the object that stands for it on the wire. Every member is kept.
  explicit ContentPart(boost::json::object wire);

  /// A copy that asks Anthropic to cache the prompt up to its end. `ttl` is "5m", "1h" or empty.
  [[nodiscard]] ContentPart cached(std::string_view ttl = "") const;

  /// What the part holds.
  Kind kind() const noexcept { return kind_; }
  /// The text, the image's URL, or the encoded sound or document. Empty for the rest.
  std::string_view data() const noexcept { return data_ ? std::string_view(*data_) : ""; }
  /// The part's object on the wire, less the member that `data()` holds.
  const boost::json::object& attributes() const noexcept { return attributes_; }

  /// Whether both parts look the same on the wire.
  friend bool operator==(const ContentPart& a, const ContentPart& b) {
    return a.data() == b.data() && a.attributes_ == b.attributes_;
  }

 private:
  friend detail::PartAccess;

  ContentPart(boost::json::object attributes, std::string data);

  Kind kind_ = Kind::other;
  std::shared_ptr<const std::string> data_;
  boost::json::object attributes_;
};

/// The media type of a PNG, JPEG, GIF or WebP image, which are what providers take, as its first
/// bytes show it. It is empty for anything else.
std::string_view image_type(std::string_view bytes) noexcept;

/// A function call that the model asked for.
struct ToolCall {
  ToolCall() = default;
  /// Makes a call of the function `name`.
  ToolCall(std::string id, std::string name, std::string arguments)
      : id(std::move(id)), name(std::move(name)), arguments(std::move(arguments)) {}

  std::string id;             ///< Empty if the provider sent none.
  std::string name;           ///< The function's name.
  std::string arguments;      ///< JSON text as the model wrote it, so possibly invalid.
  boost::json::object extra;  ///< Members that cochat does not model.

  bool operator==(const ToolCall&) const = default;
};

/// One turn of a conversation. Empty members are left out on the wire.
struct Message {
  Message() = default;
  /// Makes a message that holds only text.
  Message(Role role, std::string content) : role(std::move(role)), content(std::move(content)) {}

  /// Instructions, under the name that OpenAI's reasoning models prefer.
  static Message developer(std::string text) { return {Role::developer, std::move(text)}; }
  /// Instructions.
  static Message system(std::string text) { return {Role::system, std::move(text)}; }
  /// What the user says.
  static Message user(std::string text) { return {Role::user, std::move(text)}; }
  /// What the user says and shows.
  static Message user(std::vector<ContentPart> parts);
  /// What the model said earlier.
  static Message assistant(std::string text) { return {Role::assistant, std::move(text)}; }
  /// The result of the tool call with this id.
  static Message tool(std::string tool_call_id, std::string result);

  /// A copy that asks Anthropic to cache the prompt up to its end. `ttl` is "5m", "1h" or empty.
  [[nodiscard]] Message cached(std::string_view ttl = "") const;

  /// The sources that an assistant's message cites, in the order in which they came.
  std::vector<Citation> citations() const;

  Role role = Role::user;          ///< Who speaks.
  std::string content;             ///< The text. With `parts`, it goes first as a text part.
  std::vector<ContentPart> parts;  ///< Content that is more than one text.
  std::string name;                ///< Tells apart speakers of one role.
  std::string tool_call_id;        ///< In a tool message: the call that it answers.
  /// In a tool message: whether the call failed. In a dialect that lacks the flag, the text says
  /// so.
  bool is_error = false;
  std::vector<ToolCall> tool_calls;  ///< In an assistant message: the calls that it asks for.
  std::string refusal;               ///< Why the model declined.
  std::string reasoning;             ///< The model's thinking; see `ReasoningReplay`.
  /// The name of the JSON member that `reasoning` came in. It is sent back under that name.
  std::string reasoning_member = "reasoning_content";
  /// In an assistant message: its items in order, of which `content`, `reasoning` and `tool_calls`
  /// are the easy view. If you change those, the reasoning is sent, then the text, then the calls.
  Turn turn;
  /// In an assistant message: whether it is half an answer, which broke off or ended early. As a
  /// chat's last message it is not sent, and a tool loop replaces it.
  bool is_partial = false;
  /// Whether it is a summary that a tool loop wrote. It is sent in place of the messages before it,
  /// but for the instructions and the running task.
  bool is_summary = false;
  /// If it is set, a longer text is cut to about this size when it is sent, with a line that says
  /// so. Compaction sets it for a tool's result that does not fit the context.
  std::optional<std::size_t> sent_bytes;
  boost::json::object extra;  ///< Members that cochat does not model. All of them are sent.
  JsonSource source;          ///< The JSON that it was read from, if any.

  bool operator==(const Message&) const = default;
};

}  // namespace cochat
