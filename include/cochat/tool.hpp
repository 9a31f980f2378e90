#pragma once

#include <boost/asio/awaitable.hpp>
#include <chrono>
#include <cochat/detail/tool_handler.hpp>
#include <cochat/request.hpp>
#include <cochat/schema.hpp>
#include <cochat/tool_context.hpp>
#include <functional>
#include <stdexcept>
#include <string>
#include <utility>

namespace cochat {

/// What a handler throws to tell the model why its call failed. The text of any other exception may
/// hold a secret, so the model is not sent that.
class ToolError : public std::runtime_error {
 public:
  /// The model is sent "Error: " and `message`.
  explicit ToolError(const std::string& message) : runtime_error(message) {}
};

/// A function that the model may call, with the code that runs it. Copies share the handler.
///
/// A handler is a copyable function with one parameter of a named type, or none. After that it may
/// take a `ToolContext`, for the call's id and to report progress, or just the `ToolCall`. It
/// returns its result, or an `asio::awaitable` of it. A text goes to the model as it is, and so
/// does a `ContentPart`, such as an image, a vector of them, or a `Message` that holds them. `void`
/// is sent as "done". JSON, and any type that `schema_of()` takes, is sent as JSON text. A handler
/// runs on the tool loop's executor, so it does work that blocks through `run_blocking()`.
class Tool {
 public:
  /// A tool whose schema comes from the handler's parameter, a described struct or an object with
  /// a `JsonForm`. It is strict if `can_be_strict()`.
  template <class Handler>
  Tool(std::string name, std::string description, Handler handler)
      : Tool(ToolDefinition(std::move(name), std::move(description),
                            schema_of<detail::ArgumentsOf<Handler>>()),
             std::move(handler)) {
    static_assert(detail::DescribedStruct<detail::ArgumentsOf<Handler>> ||
                      detail::HasJsonForm<detail::ArgumentsOf<Handler>>,
                  "a tool's parameter is a struct with BOOST_DESCRIBE_STRUCT");
    if (can_be_strict(*definition_.parameters)) definition_.strict = true;
  }
  /// A tool with a schema of your own. The handler takes a described struct, or a
  /// `boost::json::object` or `value` that cochat has not checked against the schema.
  template <class Handler>
  Tool(ToolDefinition definition, Handler handler)
      : definition_(std::move(definition)), handler_(detail::erase_handler(std::move(handler))) {}

  /// Marks a tool with side effects. No other call of its turn runs beside it, and once started it
  /// runs to its end, even if the loop is cancelled. If its call fails or is denied, the exclusive
  /// calls behind it in that turn do not run.
  Tool& set_exclusive(bool exclusive = true) noexcept {
    is_exclusive_ = exclusive;
    return *this;
  }
  /// Whether it was marked with `set_exclusive()`.
  bool is_exclusive() const noexcept { return is_exclusive_; }
  /// Limits the time of each call in a tool loop, even an exclusive one. The handler then gets a
  /// terminal cancellation, and if it throws, the model hears that it timed out. There is none by
  /// default.
  Tool& set_timeout(std::chrono::milliseconds timeout) noexcept {
    timeout_ = timeout;
    return *this;
  }
  /// The limit of `set_timeout()`, or `Timeouts::never`.
  std::chrono::milliseconds timeout() const noexcept { return timeout_; }
  /// Limits the silence of each call in the same way. `ToolContext::report()` and each event of a
  /// sub-agent start this time again. There is none by default.
  Tool& set_idle_timeout(std::chrono::milliseconds timeout) noexcept {
    idle_timeout_ = timeout;
    return *this;
  }
  /// The limit of `set_idle_timeout()`, or `Timeouts::never`.
  std::chrono::milliseconds idle_timeout() const noexcept { return idle_timeout_; }
  /// What the model is told.
  const ToolDefinition& definition() const noexcept { return definition_; }

  /// Runs the handler on the JSON text of a call, in which blank means `{}`, and gives the text of
  /// its result. Throws what the handler throws, or an `OutputError` if the arguments do not fit.
  /// After the idle timeout it throws a `ToolError`.
  /// @executor It runs on the executor of the coroutine that awaits it.
  /// @cancellation A cancellation is passed on to what the handler awaits. `set_timeout()` and
  /// `set_exclusive()` apply only in a tool loop.
  boost::asio::awaitable<std::string> call(std::string arguments) const;

 private:
  friend detail::ToolAccess;

  ToolDefinition definition_;
  detail::ToolHandler handler_;
  std::chrono::milliseconds timeout_ = (std::chrono::milliseconds::max)();
  std::chrono::milliseconds idle_timeout_ = (std::chrono::milliseconds::max)();
  bool is_exclusive_ = false;
};

}  // namespace cochat
