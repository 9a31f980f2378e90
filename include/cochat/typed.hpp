#pragma once

#include <boost/json/value.hpp>
#include <cochat/client.hpp>
#include <cochat/completion.hpp>
#include <cochat/output_error.hpp>
#include <cochat/request.hpp>
#include <cochat/schema.hpp>
#include <string>
#include <utility>

// GCC warns of a coroutine's frame that holds a type from the user's unnamed namespace.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsubobject-linkage"
#endif

namespace cochat {

/// The `response_format` that asks for a `T`, a struct described with Boost.Describe or an object
/// with a `JsonForm`. It is strict if `can_be_strict()`.
template <class T>
ResponseFormat response_format_of(std::string name = "answer") {
  static_assert(detail::DescribedStruct<T> || detail::HasJsonForm<T>,
                "an answer is a struct with BOOST_DESCRIBE_STRUCT");
  boost::json::object schema = schema_of<T>();
  const bool is_strict = can_be_strict(schema);
  return ResponseFormat(std::move(name), std::move(schema), is_strict);
}

/// The JSON that the first choice holds, less any think tags before it and a Markdown code fence
/// around it. Throws an `OutputError` if the answer was refused, was cut off, or is not JSON.
boost::json::value answer_json(const ChatCompletion& completion);

/// The text of an answer without the think tags and the code fence that a model may put around
/// JSON.
std::string unwrapped_json(std::string_view text);

/// Throws an `OutputError` if `request` asks for JSON, and a choice of `answer` was refused, was
/// cut off, is not JSON or does not fit the request's schema. A choice that calls tools need only
/// be whole. The place is in the error's message, not in its `path()`. docs/cli.md lists the
/// keywords that are checked.
void check_answer(const ChatCompletion& answer, const ChatRequest& request);

/// The `T` that the first choice holds. Throws an `OutputError`.
template <class T>
T answer_as(const ChatCompletion& completion) {
  const boost::json::value json = answer_json(completion);
  try {
    return read_as<T>(json);
  } catch (const OutputError& error) {
    throw OutputError(error, completion);
  }
}

/// Asks for a `T`, in place of the request's own `response_format`. Throws what
/// `Client::complete()` throws, or an `OutputError`.
/// @runs_when_awaited
template <class T>
boost::asio::awaitable<T> complete_as(Client client, ChatRequest request,
                                      CallOptions options = CallOptions()) {
  request.response_format = response_format_of<T>();
  const ChatCompletion answer = co_await client.complete(std::move(request), std::move(options));
  co_return answer_as<T>(answer);
}

}  // namespace cochat

#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif
