// Any body and any header give an error of one bounded, valid line, with no secret in it.

#include <string>

#include "base/redaction.hpp"
#include "require.hpp"
#include "wire/errors/errors.hpp"
#include "wire/reply/response_info.hpp"

namespace {

using namespace cochat;

void check(const Error& error) {
  const std::string_view line = error.what();
  fuzz::require_utf8(line);
  fuzz::require_utf8(error.details().provider_type + ' ' + error.details().provider_code);
  fuzz::require(line.size() < 20000 && line.find('\n') == std::string_view::npos, "one short line");
  const std::string secret = "hunter2hunter2";
  fuzz::require(redact_secret(line, secret).find(secret) == std::string::npos, "no secret");
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string body(fuzz::as_text(data, size));
  const int status = 400 + static_cast<int>(size % 110);
  const Error error = wire::decode_http_error(status, body);
  fuzz::require(error.status() == status, "the status is kept");
  check(error);
  check(wire::decode_stream_error(body));

  const std::string value = body.substr(0, 40);
  const ResponseInfo response = wire::describe_response(
      status,
      {{"retry-after", value}, {"x-ratelimit-reset-tokens", value}, {"x-request-id", value}});
  const auto delay = wire::with_response(error, response, {}).details().retry_after;
  fuzz::require(!delay || delay->count() >= 0, "a delay is not negative");
  return 0;
}
