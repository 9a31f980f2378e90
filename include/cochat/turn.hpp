#pragma once

#include <boost/json/value.hpp>
#include <cochat/api.hpp>
#include <cstddef>
#include <string>
#include <vector>

namespace cochat {

/// One block, item or part of an answer.
struct TurnItem {
  /// What an item is. Later releases may add values.
  enum class Kind {
    text,           ///< Some of the message's `content`.
    reasoning,      ///< Thinking, with its signature or encrypted form.
    call,           ///< One of the message's `tool_calls`.
    server_call,    ///< The use of a tool that the provider runs itself, such as a web search.
    server_result,  ///< What such a tool gave, if the provider sends that apart.
    summary,        ///< The provider's summary of the conversation so far.
    other,          ///< An item that cochat does not model.
    media,          ///< A picture or sound that the model made. `native` has its data.
  };

  TurnItem() = default;

  Kind kind = Kind::other;   ///< What it is.
  std::size_t position = 0;  ///< Its place in the turn. A gap shows that an item is missing.
  /// False for a server tool that has only begun. The same position comes again when it ends.
  bool is_finished = true;
  /// True if the provider takes back the text or call that it has just streamed, as when another
  /// model takes over. An `Accumulator` removes that, and the next call gets its index.
  bool is_withdrawn = false;
  std::size_t begin = 0;  ///< Where a text starts in `content`, in bytes.
  std::size_t end = 0;    ///< Where that text ends.
  std::string id;         ///< The id of a call, whoever runs it.
  std::string name;       ///< A server tool's name, such as "web_search", or a media type.
  /// What the provider wants back, in its own form: ids, signatures, encrypted content and results.
  /// It lacks a text's content and a call's arguments, which the message has.
  boost::json::object native;
  /// A hash of the conversation that reasoning is bound to, or empty. After a change to what
  /// precedes it, the item is not sent back.
  std::string binding;

  bool operator==(const TurnItem&) const = default;
};

/// The items of an answer, in the order in which they came. They go back only to the same dialect
/// and host. An answer of nothing but plain text and calls has none, and nor has one in chat
/// completions.
struct Turn {
  Turn() = default;

  Api api = Api::chat_completions;  ///< The dialect that they came in.
  std::string host;                 ///< The host that they came from. If it is empty, any will do.
  std::vector<TurnItem> items;      ///< By position.

  bool operator==(const Turn&) const = default;
};

/// A source that an answer cites, in whatever form the provider sent it.
struct Citation {
  Citation() = default;

  std::string url;        ///< Empty for a document of the request's.
  std::string title;      ///< The title of the page or document, or a file's name.
  std::string quote;      ///< The words of the source, if the provider gives them.
  std::size_t begin = 0;  ///< Where the text that it supports starts in `content`, in bytes.
  std::size_t end = 0;    ///< Where that text ends. Both are 0 if the provider does not say.

  bool operator==(const Citation&) const = default;
};

}  // namespace cochat
