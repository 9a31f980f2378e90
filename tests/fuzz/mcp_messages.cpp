// Any output of an MCP server gives the same messages however it is split, and whatever they hold
// becomes tools and results that a provider takes.

#include <cochat/json.hpp>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "mcp/protocol/http_body.hpp"
#include "mcp/protocol/line_decoder.hpp"
#include "mcp/protocol/result.hpp"
#include "mcp/protocol/tool_list.hpp"
#include "mcp/protocol/tool_names.hpp"
#include "require.hpp"

namespace {

using namespace cochat;
using fuzz::require;

constexpr std::size_t max_bytes = 1000;

void use_as_list(const mcp::Incoming& message) try {
  mcp::ToolList list("s", 10, max_bytes, true);
  list.add_page(message);
  for (const auto& tool : list.take({})) {
    const json::object& schema = tool->schema;
    require(schema.at("type") == "object" && schema.at("properties").is_object() &&
                !schema.contains("oneOf") && !schema.contains("anyOf") && !schema.contains("allOf"),
            "a schema has a plain object at its root");
    const std::vector<mcp::ToolNames::Key> key{{"s", tool->name}};
    mcp::ToolNames names;
    names.add(key);
    require(names.of(key[0]).size() <= 64 && std::ranges::all_of(names.of(key[0]), is_name_letter),
            "a name fits");
    for (const auto& [name, value] : tool->headers.of(message.body))
      require((name + value).find_first_of("\r\n") == std::string::npos, "a header is one line");
  }
} catch (const Error& error) {
  require(error.kind() == ErrorKind::malformed || error.kind() == ErrorKind::limit,
          "a bad list is the server's fault");
}

struct Reader final : mcp::LineDecoder::Sink {
  void on_line(std::string_view line) override {
    require(line.size() <= max_bytes, "no line over the limit is held");
    for (const mcp::Incoming& message : mcp::parse_messages(line)) {
      seen.push_back(mcp::result_text(message.id, message.body) + message.method +
                     mcp::progress_text(message.body));
      const Message output = mcp::output_of(message.body);
      require(output.content.empty() != output.parts.empty(), "a result is text or parts");
      require(valid_utf8(output.content) == output.content, "a result is UTF-8");
      use_as_list(message);
    }
  }

  void on_lost_response(mcp::Incoming response) override {
    require(response.error && response.is_response(), "a line that was dropped only fails a call");
  }

  std::vector<std::string> seen;
};

std::vector<std::string> messages_of(std::string_view bytes, std::size_t piece_size) {
  Reader reader;
  mcp::LineDecoder lines(max_bytes);
  for (std::size_t at = 0; at < bytes.size(); at += piece_size)
    lines.add(bytes.substr(at, piece_size), reader);

  wire::SseCursor cursor;
  mcp::HttpBody events(200, {{"Content-Type", "text/event-stream"}}, max_bytes, cursor);
  try {
    for (std::size_t at = 0; at < bytes.size(); at += piece_size) {
      events.add(bytes.substr(at, piece_size), at + piece_size >= bytes.size(),
                 [&](std::string_view json) { reader.on_line(json); });
    }
    reader.seen.push_back(cursor.last_id);
  } catch (const Error& error) {
    reader.seen.emplace_back(error.what());
  }
  return reader.seen;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes = fuzz::as_text(data, size);
  require(messages_of(bytes, size) == messages_of(bytes, 1 + size % 13),
          "messages do not depend on where reads end");
  wire::SseCursor cursor;
  mcp::HttpBody refusal(400, {}, max_bytes, cursor);
  refusal.add(bytes, true, nullptr);
  require(refusal.refusal().status() == 400, "a refusal keeps its status");
  return 0;
}
