#pragma once

#include <boost/asio/awaitable.hpp>
#include <boost/json/value.hpp>
#include <cochat/json.hpp>
#include <cochat/schema.hpp>
#include <cochat/tool_context.hpp>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

// GCC warns of a coroutine's frame that holds a type from the user's unnamed namespace.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsubobject-linkage"
#endif

namespace cochat::detail {

/// Reads the arguments at once, and throws if they do not fit. The handler runs only when the
/// result is awaited, and fills a message's `content` or `parts`.
using ToolHandler =
    std::function<boost::asio::awaitable<Message>(boost::json::object, const ToolContext&)>;

struct NoArguments {};
BOOST_DESCRIBE_STRUCT(NoArguments, (), ())
/// For a handler that takes only the call, and reads its arguments by itself.
struct UnreadArguments {};
BOOST_DESCRIBE_STRUCT(UnreadArguments, (), ())

template <class T>
inline constexpr bool is_awaitable = false;
template <class T>
inline constexpr bool is_awaitable<boost::asio::awaitable<T>> = true;

template <class T>
concept IsCall = std::is_base_of_v<ToolCall, std::remove_cvref_t<T>>;

template <class T>
concept JsonArguments =
    std::is_same_v<T, boost::json::object> || std::is_same_v<T, boost::json::value>;

template <class Result>
Message tool_output(const Result& result) {
  Message output;
  if constexpr (std::is_convertible_v<const Result&, std::string_view>) {
    output.content = std::string_view(result);
  } else if constexpr (std::is_same_v<Result, ContentPart>) {
    output.parts.push_back(result);
  } else if constexpr (std::is_same_v<Result, std::vector<ContentPart>>) {
    output.parts = result;
  } else {
    output.content = to_json(write_as_json(result));
  }
  return output;
}

inline Message tool_output(Message result) { return result; }

template <class Arguments>
Arguments tool_arguments(boost::json::object json) {
  if constexpr (JsonArguments<Arguments>) {
    return Arguments(std::move(json));
  } else if constexpr (std::is_same_v<Arguments, UnreadArguments>) {
    return {};
  } else {
    return read_as<Arguments>(boost::json::value(std::move(json)));
  }
}

/// This frame keeps the handler and its arguments alive, so a coroutine may refer to both.
template <class Result, class Parameter, class Call>
boost::asio::awaitable<Message> call_tool(
    std::shared_ptr<const std::function<Result(Parameter, Call)>> handler,
    std::remove_cvref_t<Parameter> arguments, ToolContext call) {
  const auto invoke = [&]() -> Result {
    return (*handler)(std::forward<Parameter>(arguments), std::forward<Call>(call));
  };
  if constexpr (std::is_void_v<Result>) {
    invoke();
    co_return tool_output("done");
  } else if constexpr (std::is_same_v<Result, boost::asio::awaitable<void>>) {
    co_await invoke();
    co_return tool_output("done");
  } else if constexpr (is_awaitable<Result>) {
    auto result = co_await invoke();
    co_return tool_output(std::move(result));
  } else {
    co_return tool_output(invoke());
  }
}

/// Gives each form of handler both parameters.
template <class Result, class Parameter, class Call>
auto with_both(std::function<Result(Parameter, Call)> function) {
  static_assert(IsCall<Call>,
                "a handler's second parameter is a cochat::ToolContext or a ToolCall");
  return function;
}
template <class Result, class Parameter>
auto with_both(std::function<Result(Parameter)> function) {
  if constexpr (IsCall<Parameter>) {
    return std::function(
        [function = std::move(function)](UnreadArguments, ToolContext& call) -> Result {
          return function(std::forward<Parameter>(call));
        });
  } else {
    return std::function(
        [function = std::move(function)](Parameter&& arguments, const ToolCall&) -> Result {
          return function(std::forward<Parameter>(arguments));
        });
  }
}
template <class Result>
auto with_both(std::function<Result()> function) {
  return std::function([function = std::move(function)](NoArguments, const ToolCall&) -> Result {
    return function();
  });
}

template <class Result, class Parameter, class Call>
std::remove_cvref_t<Parameter> arguments_of(const std::function<Result(Parameter, Call)>&);
template <class Handler>
using ArgumentsOf = decltype(arguments_of(with_both(std::function(std::declval<Handler>()))));

template <class Handler>
ToolHandler erase_handler(Handler handler) {
  using Arguments = ArgumentsOf<Handler>;
  auto function = with_both(std::function(std::move(handler)));
  auto shared = std::make_shared<const decltype(function)>(std::move(function));
  return [shared](boost::json::object json, const ToolContext& call) {
    return call_tool(shared, tool_arguments<Arguments>(std::move(json)), call);
  };
}

}  // namespace cochat::detail

#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif
