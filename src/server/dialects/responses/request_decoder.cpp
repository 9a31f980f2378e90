
#include "base/errors.hpp"
#include "server/dialects/request_reader.hpp"
#include "server/dialects/responses/carried_items.hpp"
#include "server/dialects/responses/served.hpp"
#include "wire/responses/annotations.hpp"
#include "wire/responses/dialect.hpp"
#include "wire/turn/turn.hpp"

namespace cochat::wire::responses {
namespace {

[[noreturn]] void refuse_state(const std::string& name, const char* advice = "") {
  throw param_error(name, '"' + name +
                              "\" needs a server that stores responses, and this one does "
                              "not: send the whole history in \"input\", with store: false" +
                              advice);
}

ContentPart read_part(const RequestField& part) {
  const std::string_view type = part["type"].required_text();
  json::object members = other_members(
      part.object(), {"image_url", "detail", "file_data", "file_url", "file_id", "filename"});
  if (is_one_of(type, {"input_text", "output_text", "text"})) {
    part["text"].required_text();
    members["type"] = "text";
  } else if (type == "input_image" && part["image_url"]) {
    members["type"] = "image_url";
    json::object& image = members["image_url"].emplace_object();
    image["url"] = part["image_url"].text();
    set_if(image, "detail", part["detail"].text());
  } else if (type == "input_file") {
    members["type"] = "file";
    json::object& file = members["file"].emplace_object();
    for (const char* name : {"file_data", "file_id", "filename"})
      set_if(file, name, part[name].text());
    set_if(file, "file_data", part["file_url"].text());
  } else {
    return ContentPart(other_members(part.object(), {}));
  }
  return ContentPart(std::move(members));
}

Message read_input(Role role, const RequestField& item) {
  const std::string_view name = role == Role::tool ? "output" : "content";
  const RequestField content = item[name];
  Message message(std::move(role), "");
  message.extra = other_members(item.object(), {"type", "role", "call_id", name});
  if (content && content.get()->is_array()) {
    content.each([&](const RequestField& part) { message.parts.push_back(read_part(part)); });
  } else if (content.is_text()) {
    message.content = content.text();
  } else {
    content.refuse("a string or an array of parts");
  }
  return message;
}

/// The members of an item of the turn but the `modelled` ones, and an id that cochat made up.
json::object members_of(RequestReader& reader, const RequestField& item, Names modelled) {
  json::object members = other_members(item.object(), modelled);
  if (is_made_up_item_id(text_of(member(members, "id")))) {
    members.erase("id");
    reader.rewrite_turn();
  }
  return members;
}

void read_output_message(RequestReader& reader, const RequestField& item) {
  json::object members = members_of(reader, item, {"type", "role", "content", "status"});
  const RequestField content = item["content"];
  if (content.is_text()) return reader.add_text(content.text(), std::move(members), blank_line);
  std::string text;
  bool has_annotations = false;
  content.each([&](const RequestField& part) {
    has_annotations = has_annotations || !items_of(member(part.get(), "annotations")).empty();
    if (part["type"].text() == "refusal") return reader.add_refusal(part["refusal"].text());
    text += part["text"].required_text();
  });
  if (has_annotations) join_annotations(content.get(), members);
  reader.add_text(text, std::move(members), blank_line);
}

void read_reasoning(RequestReader& reader, const RequestField& item) {
  const bool is_raw = !items_of(item["content"].get()).empty();
  std::string text;
  item[is_raw ? "content" : "summary"].each([&](const RequestField& part) {
    text.append(text.empty() ? "" : blank_line).append(part["text"].text());
  });
  const RequestField token = item["encrypted_content"];
  reader.add_reasoning(text, token, item, is_raw || !token.text().empty());
}

void read_call(RequestReader& reader, const RequestField& item, bool is_custom) {
  ToolCall call(std::string(item["call_id"].required_text()), "", "");
  const std::string_view said = is_custom ? "input" : "arguments";
  if (is_custom) {
    call.extra = {{"type", "custom"},
                  {"custom", json::object{{"name", item["name"].required_text()},
                                          {"input", item[said].text()}}}};
  } else {
    call.name = item["name"].required_text();
    call.arguments = item[said].text();
  }
  set_if(call.extra, "namespace", item["namespace"].text());
  reader.add_call(
      std::move(call),
      members_of(reader, item, {"type", "call_id", "name", "namespace", said, "status"}));
}

void read_item(RequestReader& reader, const RequestField& item) {
  const std::string_view type = item["type"].text();
  if (is_item_reference(*item.get())) {
    refuse_state("item_reference", " (in the AI SDK, providerOptions.openai.store)");
  }
  if (type.empty() || type == "message") {
    const Role role(item["role"].text());
    if (role == Role::assistant) return read_output_message(reader, item);
    if (role != Role::user && role != Role::system && role != Role::developer) {
      item["role"].refuse(R"("user", "assistant", "system" or "developer")");
    }
    reader.add(read_input(role, item));
  } else if (is_one_of(type, {"function_call", "custom_tool_call"})) {
    read_call(reader, item, type == "custom_tool_call");
  } else if (is_one_of(type, {"function_call_output", "custom_tool_call_output"})) {
    Message result = read_input(Role::tool, item);
    result.tool_call_id = item["call_id"].required_text();
    reader.add(std::move(result));
  } else if (type == "reasoning") {
    read_reasoning(reader, item);
  } else if (is_one_of(type, {"additional_tools", "configuration_update", "agent_message"})) {
    reader.add_item_apart(item);
  } else {
    reader.add_item(item);
  }
}

void read_functions(RequestReader& reader, const RequestField& body) {
  ChatRequest& request = reader.request();
  body["tools"].each([&](const RequestField& tool) {
    if (tool["type"].required_text() != "function") return reader.keep_tool(tool);
    ToolDefinition& function = request.tools.emplace_back();
    function.name = tool["name"].required_text();
    function.description = tool["description"].text();
    if (tool["parameters"])
      function.parameters.emplace(tool["parameters"].object(), json::storage_ptr());
    if (tool["strict"].flag() == true) function.strict = true;
  });
  request.parallel_tool_calls = body["parallel_tool_calls"].flag();

  const RequestField choice = body["tool_choice"];
  const auto mode = std::ranges::find(tool_choice_modes, text_of(choice.get()));
  if (mode != tool_choice_modes.end()) {
    request.tool_choice.emplace(static_cast<ToolChoice::Mode>(mode - tool_choice_modes.begin()));
  } else if (text_of(member(choice.get(), "type")) == "function") {
    request.tool_choice = ToolChoice::function(std::string(choice["name"].required_text()));
  } else if (choice) {
    request.extra["tool_choice"] = *choice.get();
  }
}

void read_text_format(RequestReader& reader, const RequestField& wire) {
  const auto type = std::ranges::find(response_format_types, wire["type"].text());
  if (type == response_format_types.end()) return reader.keep_others_of("text", {});
  if (*type == "text") return;
  ResponseFormat& format = reader.request().response_format.emplace(
      static_cast<ResponseFormat::Type>(type - response_format_types.begin()));
  if (format.type != ResponseFormat::json_schema) return;
  format.name = wire["name"].text();
  format.description = wire["description"].text();
  format.schema = wire["schema"].object();
  format.strict = wire["strict"].flag();
}

}  // namespace

AnswerForm decode_answer_form(const json::value& body) {
  AnswerForm form = read_answer_form(body);
  form.has_items_in_ids = RequestField(&body)["store"].flag() != false;
  return form;
}

ChatRequest decode_request(json::value wire, Reservation& memory) {
  restore_carried_items(wire, memory);
  RequestReader reader(std::move(wire), Api::responses, "input", memory);
  const RequestField body = reader.body();
  for (const char* name : {"previous_response_id", "conversation", "prompt"}) {
    if (body[name]) refuse_state(name);
  }
  if (body["background"].flag() == true) refuse_state("background");

  reader.move_to("instructions");
  const std::string_view instructions = body["instructions"].text();
  if (!instructions.empty()) reader.add(Message::system(std::string(instructions)));
  if (const RequestField input = body["input"]; input.is_text()) {
    reader.move_to("input");
    reader.add(Message::user(std::string(input.text())));
  } else if (input && input.get()->is_array()) {
    std::size_t index = 0;
    input.each([&](const RequestField& item) {
      reader.move_to("input", index++);
      read_item(reader, item);
    });
  } else {
    input.refuse("a string or an array of items");
  }
  read_functions(reader, body);

  ChatRequest& request = reader.request();
  request.max_tokens = body["max_output_tokens"].number<int>();
  request.reasoning_effort = body["reasoning"]["effort"].text();
  if (const auto count = body["top_logprobs"].number<int>(); count > 0) {
    request.logprobs = true;
    request.top_logprobs = count;
  }
  body["include"].each([&](const RequestField& name) {
    if (name.text() == "message.output_text.logprobs") request.logprobs = true;
  });
  reader.keep_others_of("reasoning", {"effort"});
  reader.keep_others_of("text", {"format"});
  if (const RequestField format = body["text"]["format"]) read_text_format(reader, format);
  return reader.finish({"instructions", "max_output_tokens", "parallel_tool_calls", "top_logprobs",
                        "background", "tools", "tool_choice", "text", "reasoning"});
}

}  // namespace cochat::wire::responses
