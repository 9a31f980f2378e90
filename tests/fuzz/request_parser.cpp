// Any split of any bytes gives the same request or none, and no request passes a limit.

#include "server/request_parser.hpp"

#include <string>
#include <vector>

#include "require.hpp"

namespace {

using namespace cochat;

/// All that is known of the first request in `bytes`, or nothing if there is no whole one.
std::vector<std::string> parse(std::string_view bytes, std::size_t piece_size,
                               const ServerLimits& limits) {
  server::RequestParser parser(limits);
  std::string input;
  std::size_t used = 0;
  const auto put = [&] {
    const std::vector<char> exact(input.begin(), input.end());  // ASan guards its end.
    const std::size_t size = parser.put({exact.data(), exact.size()});
    input.erase(0, size);
    used += size;
  };
  try {
    for (std::size_t at = 0; at < bytes.size() && !parser.is_done(); at += piece_size) {
      fuzz::require(input.size() <= limits.header_bytes, "what waits for more is within the limit");
      input += bytes.substr(at, piece_size);
      if (!parser.has_head()) {
        put();
        fuzz::require(used <= limits.header_bytes, "the head is within its limit");
        fuzz::require(parser.request().body.size() == 0, "the parser stops after the head");
      }
      if (parser.has_head() && !parser.is_done()) put();
      fuzz::require(parser.request().body.size() <= limits.body_bytes, "the body is within its");
    }
  } catch (const Error& error) {
    fuzz::require(error.status() / 100 == 4 && !parser.is_done(), "a failure is a refusal");
  }
  if (!parser.is_done()) return {};
  const server::HttpRequest& request = parser.request();
  fuzz::require(parser.size() >= request.body.size(), "the body is counted");
  std::vector<std::string> known{request.method,        request.path,
                                 request.authorization, std::string(server::bytes_in(request.body)),
                                 request.api_key,       request.request_id,
                                 request.betas,         request.asked_headers};
  for (const std::size_t number :
       {used, std::size_t{request.version}, request.hosts.size(), std::size_t{request.keep_alive},
        std::size_t{request.expects_continue}}) {
    known.push_back(std::to_string(number));
  }
  known.insert(known.end(), request.hosts.begin(), request.hosts.end());
  known.insert(known.end(), request.origins.begin(), request.origins.end());
  return known;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes = fuzz::as_text(data, size);
  ServerLimits limits;
  const std::vector<std::string> whole = parse(bytes, size, limits);
  for (const std::size_t piece_size : {1 + size / 256, 2 + size % 29 + size / 64}) {
    fuzz::require(whole == parse(bytes, piece_size, limits), "splits change nothing");
  }
  limits.header_bytes = 150;
  limits.body_bytes = 20;
  const std::vector<std::string> limited = parse(bytes, 1 + size % 31 + size / 64, limits);
  fuzz::require(limited.empty() || limited == whole, "a limit only refuses");
  return 0;
}
