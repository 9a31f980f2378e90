#pragma once

#include <boost/asio/awaitable.hpp>
#include <boost/json/value.hpp>
#include <cochat/json.hpp>
#include <cochat/schema.hpp>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

// GCC warns of a coroutine's frame that holds a type from the user's unnamed namespace.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsubobject-linkage"
#endif

namespace cochat::detail {

using ToolHandler = std::function<boost::asio::awaitable<std::string>(boost::json::object)>;

struct NoArguments {};
BOOST_DESCRIBE_STRUCT(NoArguments, (), ())

template <class T>
inline constexpr bool is_awaitable = false;
template <class T>
inline constexpr bool is_awaitable<boost::asio::awaitable<T>> = true;

template <class T>
concept JsonArguments =
    std::is_same_v<T, boost::json::object> || std::is_same_v<T, boost::json::value>;

template <class Result>
std::string tool_result_text(const Result& result) {
  if constexpr (std::is_convertible_v<const Result&, std::string_view>) {
    return std::string(std::string_view(result));
  } else if constexpr (JsonArguments<Result> || std::is_same_v<Result, boost::json::array>) {
    return to_json(boost::json::value(result));
  } else {
    return to_json(write_as_json(result));
  }
}

template <class Arguments>
Arguments tool_arguments(boost::json::object json) {
  if constexpr (JsonArguments<Arguments>) {
    return Arguments(std::move(json));
  } else {
    return read_as<Arguments>(boost::json::value(std::move(json)));
  }
}

/// This frame keeps the handler and its arguments alive, so a coroutine may refer to both.
template <class Result, class Parameter>
boost::asio::awaitable<std::string> call_tool(
    std::shared_ptr<const std::function<Result(Parameter)>> handler, boost::json::object json) {
  auto arguments = tool_arguments<std::remove_cvref_t<Parameter>>(std::move(json));
  if constexpr (std::is_void_v<Result>) {
    (*handler)(std::forward<Parameter>(arguments));
    co_return "done";
  } else if constexpr (std::is_same_v<Result, boost::asio::awaitable<void>>) {
    co_await (*handler)(std::forward<Parameter>(arguments));
    co_return "done";
  } else if constexpr (is_awaitable<Result>) {
    const auto result = co_await (*handler)(std::forward<Parameter>(arguments));
    co_return tool_result_text(result);
  } else {
    co_return tool_result_text((*handler)(std::forward<Parameter>(arguments)));
  }
}

template <class Result, class Parameter>
ToolHandler erase_handler(std::function<Result(Parameter)> function) {
  auto handler = std::make_shared<const std::function<Result(Parameter)>>(std::move(function));
  return [handler](boost::json::object json) { return call_tool(handler, std::move(json)); };
}

template <class Result>
ToolHandler erase_handler(std::function<Result()> function) {
  return erase_handler(std::function<Result(NoArguments)>(
      [function = std::move(function)](NoArguments) { return function(); }));
}

template <class Result>
NoArguments arguments_of(const std::function<Result()>&);
template <class Result, class Parameter>
std::remove_cvref_t<Parameter> arguments_of(const std::function<Result(Parameter)>&);
template <class Handler>
using ArgumentsOf = decltype(arguments_of(std::function(std::declval<Handler>())));

}  // namespace cochat::detail

#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif
