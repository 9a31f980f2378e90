#pragma once

#include <cochat/json.hpp>
#include <cochat/request.hpp>
#include <cstdint>

#include "backends/http/plain_job.hpp"
#include "backends/http/upstream.hpp"
#include "base/json_access.hpp"
#include "wire/errors/errors.hpp"
#include "wire/reply/body_decoder.hpp"
#include "wire/reply/usage_decoder.hpp"

namespace cochat::backends {

/// Asks a server of Messages how many tokens a request has.
class CountJob : public PlainJob {
 public:
  using Item = std::int64_t;

  explicit CountJob(ChatRequest&& request) : request_(std::move(request)) {}

  transport::Request take_request(const Upstream& upstream, const CallOptions& options) {
    return upstream.endpoint_for(options).count(std::exchange(request_, {}), options.headers);
  }
  static bool has_more() { return false; }
  static std::size_t held_bytes() { return 0; }

  static wire::BodyDecoder<Item> make_decoder(const Upstream& upstream,
                                              const std::shared_ptr<MemoryAccount>& memory) {
    return {decode, upstream.config.limits, memory};
  }

 private:
  static Item decode(const json::value& body) {
    if (const auto count = wire::count_in({member(&body, "input_tokens")})) return *count;
    if (std::optional<Error> error = wire::find_error(body)) throw *error;
    throw Error(ErrorKind::malformed, "the reply has no input_tokens; the base URL may be wrong: " +
                                          excerpt(to_json(body)));
  }

  ChatRequest request_;
};

}  // namespace cochat::backends
