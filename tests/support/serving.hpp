#pragma once

#include "server/dialects/served_dialect.hpp"
#include "support/dialects.hpp"
#include "values/usage_report.hpp"

namespace cochat::test {

/// `name` is "chat", "responses" or "messages".
inline const wire::ServedDialect* served_named(std::string_view name) {
  return &wire::served_dialect(api_named(name));
}

/// The body that a caller of the dialect `name` gets for `chunks`, which end in `failure` if any.
inline std::string served_in(std::string_view name, std::vector<ChatChunk> chunks,
                             bool is_streamed = true, const std::optional<Error>& failure = {}) {
  const auto encoder = served_named(name)->make_encoder({"asked", is_streamed, true});
  std::string body;
  std::optional<Usage> usage;
  for (ChatChunk& chunk : chunks) {
    values::take_report(usage, chunk.usage());
    encoder->add(chunk, body);
  }
  failure ? encoder->fail(*failure, usage, body) : encoder->finish(usage, body);
  return body;
}

/// What a server makes of a request in the dialect `name`.
inline ChatRequest received_in(std::string_view name, const boost::json::value& body) {
  Reservation uncounted;
  return served_named(name)->decode_request(body, uncounted);
}

}  // namespace cochat::test
