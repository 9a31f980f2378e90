#pragma once

#include <boost/asio/awaitable.hpp>
#include <cochat/detail/tool_handler.hpp>
#include <cochat/request.hpp>
#include <cochat/schema.hpp>
#include <functional>
#include <string>
#include <utility>

namespace cochat {

/// A function that the model may call, with the code that runs it. Copies share the handler.
///
/// A handler is a copyable function with one parameter of a named type, or none. It returns its
/// result, or an `asio::awaitable` of it. A text goes to the model as it is, `void` as "done", and
/// JSON or any type that `schema_of()` takes as JSON text. It runs on the tool loop's executor, so
/// a plain handler must not block.
class Tool {
 public:
  /// A tool whose strict schema comes from the handler's parameter, a described struct.
  template <class Handler>
  Tool(std::string name, std::string description, Handler handler)
      : Tool(ToolDefinition(std::move(name), std::move(description),
                            schema_of<detail::ArgumentsOf<Handler>>()),
             std::move(handler)) {
    static_assert(detail::DescribedStruct<detail::ArgumentsOf<Handler>>,
                  "a tool's parameter is a struct with BOOST_DESCRIBE_STRUCT");
    definition_.strict = true;
  }
  /// A tool with a schema of your own. The handler takes a described struct, or a
  /// `boost::json::object` or `value` that cochat has not checked against the schema.
  template <class Handler>
  Tool(ToolDefinition definition, Handler handler)
      : definition_(std::move(definition)),
        handler_(detail::erase_handler(std::function(std::move(handler)))) {}

  /// Marks a tool with side effects. No other call of its turn runs beside it, and once started it
  /// runs to its end, even if the loop is cancelled.
  Tool& set_exclusive(bool exclusive = true) noexcept {
    is_exclusive_ = exclusive;
    return *this;
  }
  /// Whether it was so marked.
  bool is_exclusive() const noexcept { return is_exclusive_; }
  /// What the model is told.
  const ToolDefinition& definition() const noexcept { return definition_; }

  /// Runs the handler on the JSON text of a call, in which blank means `{}`. Throws what the
  /// handler throws, or an `OutputError` if the arguments do not fit.
  boost::asio::awaitable<std::string> call(std::string arguments) const;

 private:
  ToolDefinition definition_;
  detail::ToolHandler handler_;
  bool is_exclusive_ = false;
};

}  // namespace cochat
