#include <algorithm>
#include <boost/json/stream_parser.hpp>
#include <cochat/dry_run.hpp>
#include <cochat/json.hpp>
#include <span>
#include <string>
#include <string_view>

#include "backends/dry_run/example_value.hpp"
#include "backends/dry_run/words.hpp"
#include "base/text.hpp"

namespace cochat {
namespace dry_run {
namespace {

constexpr std::string_view notice = "This is a dry run, so no model is answering.";

// The mock answers anyone, so a reply stays small however large the request is.
constexpr std::size_t max_calls = 16;
constexpr std::size_t max_argument_bytes = 4096;

std::string_view text_of(const Message& message) {
  for (const ContentPart& part : message.parts) {
    if (message.content.empty() && part.kind() == ContentPart::Kind::text) return part.data();
  }
  return message.content;
}

/// The start of `text`.
std::string quote(std::string_view text) { return excerpt(text, 400, "..."); }

std::string arguments_for(const ToolDefinition& tool, std::string_view words) {
  words.remove_prefix(std::min(words.size(), words.find_first_not_of(" :")));
  if (words.starts_with('{')) {
    json::stream_parser parser;
    boost::system::error_code error;
    parser.write_some(words.substr(0, max_argument_bytes), error);
    if (parser.done()) return to_json(parser.release());
  }
  const std::string line = quote(words.substr(0, words.find_first_of(";\n")));
  return to_json(
      example_value(tool.parameters.value_or(json::object()), line.empty() ? "example" : line));
}

/// Adds the calls that the request demands or names. Returns whether there are any.
bool add_tool_calls(DryRunReply& reply, const ChatRequest& request) {
  const ToolChoice choice = request.tool_choice.value_or(ToolChoice());
  if (request.tools.empty() || choice.mode == ToolChoice::none) return false;
  const bool is_users_turn =
      !request.messages.empty() && request.messages.back().role == Role::user;
  const std::string_view said = is_users_turn ? text_of(request.messages.back()) : "";
  const std::size_t most = request.parallel_tool_calls.value_or(true) ? max_calls : 1;
  std::vector<std::string_view> names;
  names.reserve(request.tools.size());
  for (const ToolDefinition& tool : request.tools) names.emplace_back(tool.name);
  const PhraseOffsets named = find_phrases(said, std::move(names), Match::whole_words);
  std::size_t calls = 0;
  for (const ToolDefinition& tool : request.tools) {
    const std::size_t at = named.contains(tool.name) ? named.at(tool.name) : said.npos;
    if (choice.mode == ToolChoice::named ? tool.name != choice.name : at == said.npos) continue;
    const std::string_view words = at == said.npos ? "" : said.substr(at + tool.name.size());
    reply.tool_call(tool.name, arguments_for(tool, words));
    if (++calls == most) break;
  }
  if (calls > 0 || choice.mode != ToolChoice::required) return calls > 0;
  reply.tool_call(request.tools[0].name, arguments_for(request.tools[0], ""));
  return true;
}

std::string prose_for(std::span<const Message> messages) {
  messages = messages.last(std::min(messages.size(), max_calls));
  std::string results;
  for (; !messages.empty() && messages.back().role == Role::tool;
       messages = messages.first(messages.size() - 1)) {
    results.insert(0, " A tool said: " + quote(text_of(messages.back())));
  }
  if (!results.empty() || messages.empty()) return std::string(notice) + results;
  return std::string(notice) + " You said: " + quote(text_of(messages.back()));
}

std::string text_for(const ChatRequest& request) {
  const ResponseFormat format = request.response_format.value_or(ResponseFormat());
  if (format.type == ResponseFormat::json_schema) {
    return to_json(example_value(format.schema, "example"));
  }
  std::string prose = prose_for(request.messages);
  if (format.type == ResponseFormat::text) return prose;
  return to_json(json::value(json::object{{"answer", prose}}));
}

}  // namespace
}  // namespace dry_run

DryRunReply dry_run_reply(const ChatRequest& request) {
  DryRunReply reply;
  if (!request.reasoning_effort.empty() && request.reasoning_effort != "none") {
    reply.reasoning("There is nothing to think about in a dry run.");
  }
  if (dry_run::add_tool_calls(reply, request)) return reply;
  std::string text = dry_run::text_for(request);
  const dry_run::PhraseOffsets stops = dry_run::find_phrases(
      text, {request.stop.begin(), request.stop.end()}, dry_run::Match::anywhere);
  for (const auto& [stop, at] : stops) text.resize(std::min(text.size(), at));
  reply.text(text);
  return reply;
}

}  // namespace cochat
