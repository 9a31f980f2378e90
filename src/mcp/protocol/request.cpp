#include "mcp/protocol/request.hpp"

#include <algorithm>

#include "base/json_writer.hpp"
#include "base/text.hpp"
#include "mcp/protocol/mirrored_headers.hpp"

namespace cochat::mcp {
namespace {

const json::object& client_info() {
  static const json::object info{{"name", "cochat"}, {"version", COCHAT_VERSION}};
  return info;
}

json::object capabilities(bool takes_forms) {
  json::object all;
  if (takes_forms) all["elicitation"].emplace_object()["form"].emplace_object();
  return all;
}

}  // namespace

bool is_legacy_version(std::string_view version) noexcept {
  return is_one_of(version, {legacy_version, "2025-06-18", "2025-03-26", "2024-11-05"});
}

Request initialize_request(bool takes_forms) {
  Request request("initialize");
  request.params["protocolVersion"] = legacy_version;
  request.params["capabilities"] = capabilities(takes_forms);
  request.params["clientInfo"] = client_info();
  return request;
}

std::string request_text(const Request& request, RequestId id, bool is_modern, bool takes_forms) {
  std::string text;
  text.reserve(request.arguments.size() + 512);
  JsonWriter message(text);
  message.add("jsonrpc", "2.0");
  message.add("id", id);
  message.add("method", request.method);
  JsonWriter params = message.open("params", &request.params);
  const bool is_call = !request.tool.empty();
  if (is_call) {
    params.add("name", request.tool);
    params.key("arguments");
    // Parsing and writing them again would round long numbers. In JSON a line end is only space.
    const std::size_t start = text.size();
    text += request.arguments;
    for (const char line_end : {'\n', '\r'}) {
      for (auto at = text.find(line_end, start); at != text.npos; at = text.find(line_end, at))
        text[at] = ' ';
    }
  }
  if (is_call || is_modern) {
    JsonWriter meta = params.open("_meta");
    if (is_call) meta.add("progressToken", id);
    if (is_modern) {
      meta.add("io.modelcontextprotocol/protocolVersion", modern_version);
      meta.add("io.modelcontextprotocol/clientInfo", client_info());
      meta.add("io.modelcontextprotocol/clientCapabilities", capabilities(takes_forms));
    }
    meta.close();
  }
  params.close();
  message.close();
  return text;
}

Headers modern_headers(const Request& request) {
  Headers headers = request.mirrored;
  headers.emplace_back("MCP-Protocol-Version", modern_version);
  headers.emplace_back("Mcp-Method", request.method);
  if (!request.tool.empty()) headers.emplace_back("Mcp-Name", header_value(request.tool));
  return headers;
}

}  // namespace cochat::mcp
