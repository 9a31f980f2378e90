#include <cochat/json.hpp>
#include <cochat/output_error.hpp>
#include <cochat/text.hpp>
#include <cochat/tool.hpp>

#include "base/text.hpp"
#include "tools/tool_access.hpp"
#include "values/view.hpp"

namespace cochat {
namespace {

asio::awaitable<std::string> text_of_call(Tool tool, ToolCall call) {
  const Message output = co_await detail::ToolAccess::prepare(tool, call, nullptr);
  co_return values::text_of_message(output);
}

}  // namespace

json::object tools::parse_arguments(std::string_view arguments) {
  if (trimmed(arguments).empty()) return {};  // Some servers send that for `{}`.
  std::string problem = "the arguments are not a JSON object";
  try {
    json::value json = parse_json(arguments);
    if (json.is_object()) return std::move(json.get_object());
  } catch (const Error& error) {
    problem = problem + " (" + error.what() + ")";
  }
  throw OutputError(OutputError::mismatch, problem + ": " + printable(arguments.substr(0, 500)),
                    "$");
}

asio::awaitable<std::string> Tool::call(std::string arguments) const {
  return text_of_call(*this, ToolCall("", definition_.name, std::move(arguments)));
}

}  // namespace cochat
