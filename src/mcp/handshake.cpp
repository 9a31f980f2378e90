#include "mcp/handshake.hpp"

#include <cochat/json.hpp>

#include "base/errors.hpp"
#include "base/json_access.hpp"
#include "base/json_parser.hpp"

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

/// The era to use with a server that speaks `versions`. A legacy one may give any method an empty
/// result, which has none.
Probe choose(const json::value* versions) {
  bool has_legacy = items_of(versions).empty();
  for (const json::value& each : items_of(versions)) {
    if (text_of(&each) == modern_version) return Probe::modern;
    has_legacy |= is_legacy_version(text_of(&each));
  }
  if (has_legacy) return Probe::legacy;
  throw no_common_version(to_json(*versions));
}

/// A modern server that refuses the probe is used all the same, without knowing what it can do.
asio::awaitable<Probe> probe(Session& session, Clock::time_point deadline) {
  const Request request("server/discover");
  Incoming reply;
  try {
    reply = co_await session.ask(request, deadline);
  } catch (const Error& error) {
    if (is_final(error)) throw;
    if (error.kind() == ErrorKind::timeout) co_return Probe::silent;
    const int code = code_of(error).value_or(0);
    if (code < unsupported_version || code > header_mismatch) co_return Probe::legacy;
    const ParsedJson data = parse_leniently(error.details().body, Limits().json_depth);
    const json::value* listed = member(&data.value, "supported");
    reply.body["supportedVersions"] = listed != nullptr ? *listed : json::array{modern_version};
  }
  const Probe found = choose(member(reply.body, "supportedVersions"));
  const json::value* tools = member(member(reply.body, "capabilities"), "tools");
  if (found == Probe::modern) session.begin_modern(is_true(member(tools, "listChanged")));
  co_return found;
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
  if (probes && found == Probe::silent) session.warn_of_silence();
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
