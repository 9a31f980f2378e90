#include "mcp/forms.hpp"

#include "base/errors.hpp"
#include "base/json_access.hpp"

namespace cochat::mcp {

FormAnswer FormAnswer::accept(json::object values) {
  FormAnswer answer;
  answer.action_ = "accept";
  answer.values_ = std::move(values);
  return answer;
}

FormAnswer FormAnswer::decline() {
  FormAnswer answer;
  answer.action_ = "decline";
  return answer;
}

json::object FormAnswer::to_json() const {
  json::object result;
  result["action"] = action_;
  if (action_ == "accept") result["content"] = values_;
  return result;
}

asio::awaitable<json::object> fill_in_form(const Context& context, json::object params) {
  Form form;
  form.server = context.config.name;
  form.message = text_of(member(params, "message"));
  form.schema = std::move(object_in(params["requestedSchema"]));
  object_in(form.schema["properties"]);
  try {
    const FormAnswer answer = co_await context.options->on_form(form);
    co_return answer.to_json();
  } catch (const Error& error) {
    throw as_local(error);  // It says nothing of the server.
  }
}

bool is_fillable(const Context& context, std::string_view method, const json::object& params) {
  return context.options->on_form && method == "elicitation/create" &&
         is_one_of(text_of(member(params, "mode")), {"", "form"});
}

}  // namespace cochat::mcp
