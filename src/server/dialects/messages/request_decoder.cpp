#include <cochat/json.hpp>

#include "base/base64.hpp"
#include "server/dialects/messages/served.hpp"
#include "server/dialects/request_reader.hpp"
#include "values/content_part.hpp"
#include "wire/messages/request.hpp"

namespace cochat::wire::messages {
namespace {

/// The URL that stands for a source, or empty if only Anthropic can read it.
std::string url_of(const RequestField& source) {
  const std::string_view type = source["type"].required_text();
  if (type == "url") return std::string(source["url"].required_text());
  if (type == "text") return with_base64("data:text/plain;base64,", source["data"].required_text());
  if (type != "base64") return "";
  std::string url = "data:" + std::string(source["media_type"].required_text()) + ";base64,";
  url.append(source["data"].required_text());
  return url;
}

ContentPart read_block(const RequestField& block) {
  const std::string_view type = block["type"].required_text();
  if (type == "text") block["text"].required_text();
  std::string url = type == "image" || type == "document" ? url_of(block["source"]) : "";
  if (url.empty()) return ContentPart(other_members(block.object(), {}));
  json::object part = other_members(block.object(), {"source", "title"});
  const std::string_view holder = type == "image" ? "image_url" : "file";
  part["type"] = holder;
  json::object& nested = part[holder].emplace_object();
  set_if(nested, "filename", block["title"].text());
  return detail::PartAccess::make(std::move(part), std::move(url));
}

Message read_said(Role role, const RequestField& content) {
  Message message(std::move(role), "");
  if (content.is_text()) {
    message.content = content.text();
  } else {
    content.each([&](const RequestField& block) { message.parts.push_back(read_block(block)); });
  }
  return message;
}

Message read_result(const RequestField& block) {
  Message result = read_said(Role::tool, block["content"]);
  result.tool_call_id = block["tool_use_id"].required_text();
  const std::string_view status = block["status"].text();
  result.is_error = block["is_error"].flag().value_or(status == "failed");
  result.extra = other_members(block.object(), {"type", "tool_use_id", "content", "is_error"});
  if (is_one_of(status, {"completed", "failed"})) result.extra.erase("status");
  return result;
}

/// Adds the results in a user's blocks, and returns the rest.
std::vector<ContentPart> read_user_blocks(RequestReader& reader, const RequestField& content) {
  std::vector<ContentPart> rest;
  content.each([&](const RequestField& block) {
    if (block["type"].text() == "tool_result") return reader.add(read_result(block));
    rest.push_back(read_block(block));
  });
  return rest;
}

void read_assistant_block(RequestReader& reader, const RequestField& block) {
  const std::string_view type = block["type"].required_text();
  if (type == "text") {
    reader.add_text(block["text"].required_text(), other_members(block.object(), {"type", "text"}));
  } else if (type == "tool_use") {
    const RequestField input = block["input"];
    reader.add_call(
        {std::string(block["id"].required_text()), std::string(block["name"].required_text()),
         input ? to_json(*input.get()) : "{}"},
        other_members(block.object(), {"type", "id", "name", "input"}));
  } else if (type == "thinking") {
    const RequestField signature = block["signature"];
    reader.add_reasoning(block["thinking"].text(), signature, block, !signature.text().empty());
  } else {
    reader.add_item(block);
  }
}

void read_turn(RequestReader& reader, const RequestField& message) {
  const Role role(message["role"].text());
  if (role != Role::user && role != Role::assistant && role != Role::system) {
    message["role"].refuse(R"("user", "assistant" or "system")");
  }
  const RequestField content = message["content"];
  const bool only_sets_output = role == Role::system && !content && message["output_config"];
  if (!only_sets_output && !content.is_text() && !(content && content.get()->is_array())) {
    content.refuse("a string or an array of blocks");
  }
  if (role == Role::assistant) {
    if (content.is_text()) return reader.add_text(content.text(), {});
    return content.each([&](const RequestField& block) { read_assistant_block(reader, block); });
  }
  json::object others = other_members(message.object(), {"role", "content"});
  const bool has_blocks = role == Role::user && !content.is_text();
  std::vector<ContentPart> parts;
  if (has_blocks) parts = read_user_blocks(reader, content);
  if (has_blocks && parts.empty() && others.empty()) return;
  Message said = has_blocks ? Message::user(std::move(parts)) : read_said(role, content);
  said.extra = std::move(others);
  if (content.is_text() || !said.parts.empty() || !said.extra.empty()) reader.add(std::move(said));
}

void read_tools(RequestReader& reader, const RequestField& body) {
  ChatRequest& request = reader.request();
  body["tools"].each([&](const RequestField& tool) {
    if (!is_one_of(tool["type"].text(), {"", "custom"})) return reader.keep_tool(tool);
    request.tools.emplace_back(std::string(tool["name"].required_text()),
                               std::string(tool["description"].text()),
                               json::object(tool["input_schema"].object(), json::storage_ptr()));
    request.tools.back().strict = tool["strict"].flag();
  });

  const RequestField choice = body["tool_choice"];
  if (!choice) return;
  const auto mode = std::ranges::find(tool_choice_types, choice["type"].text());
  if (mode == tool_choice_types.end()) return reader.keep_others_of("tool_choice", {});
  request.tool_choice.emplace(static_cast<ToolChoice::Mode>(mode - tool_choice_types.begin()));
  if (*mode == "tool") request.tool_choice->name = choice["name"].required_text();
  if (choice["disable_parallel_tool_use"].flag() == true) request.parallel_tool_calls = false;
}

std::string_view effort_in(const RequestField& body) {
  const std::string_view type = body["thinking"]["type"].text();
  const std::string_view effort = body["output_config"]["effort"].text();
  if (type == "disabled") return "none";
  if (!effort.empty() || type.empty()) return effort;
  const auto budget = body["thinking"]["budget_tokens"].number<int>();
  if (!budget) return "high";  // As Anthropic has it.
  return nearest_effort(*budget);
}

}  // namespace

ChatRequest decode_request(json::value wire, Reservation& memory) {
  RequestReader reader(std::move(wire), Api::messages, "messages", memory);
  const RequestField body = reader.body();
  reader.move_to("system");
  if (body["system"]) reader.add(read_said(Role::system, body["system"]));
  if (!body["messages"]) body["messages"].refuse("an array");
  std::size_t index = 0;
  body["messages"].each([&](const RequestField& message) {
    reader.move_to("messages", index++);
    read_turn(reader, message);
  });
  read_tools(reader, body);

  ChatRequest& request = reader.request();
  request.max_tokens = body["max_tokens"].number<int>();
  body["stop_sequences"].each(
      [&](const RequestField& text) { request.stop.emplace_back(text.required_text()); });
  request.reasoning_effort = effort_in(body);
  const RequestField output = body["output_config"];
  if (const RequestField format = output["format"]) {
    request.response_format.emplace("response",
                                    json::object(format["schema"].object(), json::storage_ptr()));
    request.response_format->strict.reset();  // OpenAI's rules for that are narrower.
  }
  reader.keep_others_of("output_config", {"effort", "format"});
  return reader.finish({"system", "max_tokens", "stop_sequences", "tools", "tool_choice",
                        "thinking", "output_config"});
}

}  // namespace cochat::wire::messages
