#include "mcp/handshake.hpp"

#include "base/errors.hpp"
#include "base/json_access.hpp"

namespace cochat::mcp {
namespace {

enum class Probe { modern, legacy, silent };

/// The other era would fare no better.
bool is_final(const Error& error) {
  return error.kind() == ErrorKind::cancelled || error.status() == 401 || error.status() == 403;
}

Error no_common_version(const std::string& theirs) {
  return reply_error("it speaks only a version of MCP that cochat does not: " + excerpt(theirs));
}

/// Some legacy servers give an empty result for any method, so a result must name the version.
asio::awaitable<Probe> probe(Session& session, Clock::time_point deadline) {
  const Request request("server/discover");
  for (int tries = 1;; ++tries) {
    try {
      const Incoming reply = co_await session.ask(request, deadline);
      const auto versions = items_of(member(reply.body, "supportedVersions"));
      if (std::ranges::none_of(
              versions, [](const json::value& each) { return text_of(&each) == modern_version; }))
        co_return Probe::legacy;
      session.begin_modern(
          is_true(member(member(member(reply.body, "capabilities"), "tools"), "listChanged")));
      co_return Probe::modern;
    } catch (const Error& error) {
      const int code = code_of(error).value_or(0);
      if (is_final(error) || code == header_mismatch || code == missing_capability) throw;
      if (error.kind() == ErrorKind::timeout) co_return Probe::silent;
      if (code != unsupported_version || tries == 2) co_return Probe::legacy;
    }
  }
}

asio::awaitable<void> initialize(Session& session, const Options& options,
                                 Clock::time_point deadline) {
  const Request request = initialize_request(options.on_form != nullptr);
  const Incoming reply = co_await session.ask(request, deadline);
  const std::string version(text_of(member(reply.body, "protocolVersion")));
  if (!is_legacy_version(version)) throw no_common_version('"' + version + '"');
  co_await session.begin_legacy(version, deadline);
}

}  // namespace

asio::awaitable<void> shake_hands(Session& session, const Options& options, bool probes,
                                  Clock::time_point deadline) {
  Probe found = Probe::silent;
  if (probes)
    found = co_await probe(session, std::min(deadline, after(Clock::now(), options.probe_timeout)));
  if (found == Probe::modern) co_return;
  // A server that speaks both eras stays in the old one from here on, whatever it says to the
  // probe.
  std::exception_ptr refusal;
  try {
    co_await initialize(session, options, deadline);
    co_return;
  } catch (const Error& error) {
    const bool is_refusal = code_of(error) || error.status() / 100 == 4;
    if (found == Probe::legacy || is_final(error) || !is_refusal) throw;
    refusal = std::current_exception();
  }
  found = co_await probe(session, deadline);
  if (found != Probe::modern) std::rethrow_exception(refusal);
}

}  // namespace cochat::mcp
