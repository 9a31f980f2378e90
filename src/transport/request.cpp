#include "transport/request.hpp"

#include <algorithm>
#include <boost/beast/core/string.hpp>
#include <cochat/error.hpp>

namespace cochat::transport {
namespace {

bool is_named(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::any_of(
      names, [&](std::string_view each) { return boost::beast::iequals(name, each); });
}

bool is_control(char c) { return static_cast<unsigned char>(c) < 0x20 || c == 0x7F; }

bool is_name_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
         std::string_view("-_!#$%&'*+.^`|~").find(c) != std::string_view::npos;
}

void append_header(std::string& head, std::string_view name, std::string_view value) {
  if (!value.empty()) head.append(name).append(": ").append(value).append("\r\n");
}

}  // namespace

constexpr std::string_view user_agent = "cochat/" COCHAT_VERSION;

void set_header(Headers& headers, std::string_view name, std::string_view value) {
  std::string_view flaw;
  if (name.empty() || !std::ranges::all_of(name, is_name_letter)) flaw = "has a bad name";
  if (std::ranges::any_of(value, is_control)) flaw = "has a control character in its value";
  if (is_named(name, {"Content-Length", "Transfer-Encoding"})) flaw = "is set by cochat alone";
  if (!flaw.empty()) {
    throw Error(ErrorKind::invalid_request,
                "the header \"" + std::string(name) + "\" " + std::string(flaw));
  }
  std::erase_if(headers, [&](const auto& header) { return is_named(header.first, {name}); });
  headers.emplace_back(name, value);
}

std::string_view find_header(const Headers& headers, std::string_view name) {
  for (const auto& [key, value] : headers) {
    if (is_named(key, {name})) return value;
  }
  return "";
}

Headers harmless_headers(const Headers& headers) {
  Headers kept = headers;
  std::erase_if(kept, [](const auto& header) {
    return !is_named(header.first, {"Accept", "Accept-Encoding", "Content-Type", "User-Agent"});
  });
  return kept;
}

Target::Target(Url to, Headers fields, std::optional<Url> through)
    : url(std::move(to)),
      headers(std::move(fields)),
      proxy(std::move(through)),
      origin(url.origin()) {
  const bool is_for_proxy = proxy && !url.is_tls;
  lines = (is_for_proxy ? origin : "") + url.target() + " HTTP/1.1\r\n";
  if (find_header(headers, "Host").empty()) append_header(lines, "Host", url.authority());
  if (is_for_proxy) append_header(lines, "Proxy-Authorization", proxy->basic_credentials());
  for (const auto& [name, value] : headers) append_header(lines, name, value);
}

std::string Target::head(std::size_t body_size) const {
  if (body_size == 0) return "GET " + lines + "\r\n";
  std::string head;
  head.reserve(lines.size() + 64);
  head.append("POST ").append(lines).append("Content-Length: ").append(std::to_string(body_size));
  head.append("\r\n\r\n");
  return head;
}

std::string tunnel_request(const Url& server, const Url& proxy) {
  std::string head = "CONNECT " + server.host_and_port() + " HTTP/1.1\r\n";
  append_header(head, "Host", server.host_and_port());
  append_header(head, "User-Agent", user_agent);
  append_header(head, "Proxy-Authorization", proxy.basic_credentials());
  return head + "\r\n";
}

}  // namespace cochat::transport
