#include "transport/request.hpp"

#include "base/headers.hpp"

namespace cochat::transport {
namespace {

void append_header(std::string& head, std::string_view name, std::string_view value) {
  if (!value.empty()) head.append(name).append(": ").append(value).append("\r\n");
}

std::string head_lines(const Target& target) {
  const bool is_for_proxy = target.proxy && !target.url.is_tls;
  std::string head = is_for_proxy ? target.origin : "";
  head.append(target.path_and_query).append(" HTTP/1.1\r\n");
  if (find_header(target.headers, "Host").value_or("").empty())
    append_header(head, "Host", target.authority);
  if (is_for_proxy) append_header(head, "Proxy-Authorization", target.proxy->basic_credentials());
  for (const auto& [name, value] : target.headers) append_header(head, name, value);
  return head;
}

}  // namespace

constexpr std::string_view user_agent = "cochat/" COCHAT_VERSION;

bool is_harmless_header(std::string_view name) noexcept {
  return is_one_of_in_any_case(name, {"Accept", "Accept-Encoding", "Content-Type", "User-Agent"});
}

Target::Target(Url to, Headers fields, std::optional<Url> through)
    : url(std::move(to)),
      headers(std::move(fields)),
      proxy(std::move(through)),
      origin(url.origin()),
      authority(url.authority()),
      path_and_query(url.target()),
      http1_lines(head_lines(*this)) {}

std::string http1_head(const Target& target, std::size_t body_size) {
  std::string head;
  head.reserve(target.http1_lines.size() + 64);
  head.append(target.method(body_size > 0)).append(" ").append(target.http1_lines);
  if (body_size > 0) append_header(head, "Content-Length", std::to_string(body_size));
  head += "\r\n";
  return head;
}

std::string tunnel_head(const Url& server, const Url& proxy) {
  std::string head = "CONNECT " + server.host_and_port() + " HTTP/1.1\r\n";
  append_header(head, "Host", server.host_and_port());
  append_header(head, "User-Agent", user_agent);
  append_header(head, "Proxy-Authorization", proxy.basic_credentials());
  return head + "\r\n";
}

}  // namespace cochat::transport
