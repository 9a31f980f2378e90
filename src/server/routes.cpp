#include "server/routes.hpp"

#include <array>
#include <string>

#include "server/dialects/served_dialect.hpp"
#include "server/error_reply.hpp"
#include "server/handlers.hpp"

namespace cochat::server {
namespace {

constexpr std::array route_table{
    Route{"POST", "/v1/chat/completions", answer_chat},
    Route{"POST", "/v1/responses", answer_chat},
    Route{"POST", "/v1/messages", answer_chat},
    Route{"POST", "/v1/messages/count_tokens", answer_count},
    Route{"POST", "/v1/embeddings", answer_embeddings},
    Route{"GET", "/v1/models", answer_models},
    Route{.method = "GET",
          .path = "/health",
          .answer = answer_health,
          .needs_key = false,
          .is_probe = true},
    Route{.method = "GET",
          .path = "/ready",
          .answer = answer_ready,
          .needs_key = false,
          .is_probe = true},
    Route{.method = "GET", .path = "/metrics", .answer = answer_metrics, .is_probe = true},
};

bool is_served(const Route& route, const ServerConfig& config) {
  return route.answer != answer_metrics || config.metrics;
}

bool is_at_or_under(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
}

/// Whether OpenAI has `path` for what it has stored, or for compaction.
bool needs_state(std::string_view path) {
  return is_at_or_under(path, "/v1/conversations") ||
         (is_at_or_under(path, "/v1/responses") && path != "/v1/responses/" &&
          path != "/v1/responses/input_tokens");
}

}  // namespace

const Route* find_route(std::string_view path, const ServerConfig& config) {
  for (const Route& route : route_table) {
    if (route.path == path && is_served(route, config)) return &route;
  }
  return nullptr;
}

Api api_of(std::string_view path) {
  for (const wire::ServedDialect& dialect : wire::served_dialects()) {
    if (is_at_or_under(path, dialect.path)) return dialect.api;
  }
  return Api::chat_completions;
}

Error no_route_error(std::string_view path, const ServerConfig& config) {
  if (needs_state(path)) {
    return refusal(
        404, ErrorKind::not_found,
        "this server keeps no state, so it has nothing to retrieve, cancel or compact: "
        "keep the history yourself, and send it to POST /v1/responses with store: false");
  }
  std::string known;
  for (const Route& route : route_table) {
    if (!is_served(route, config)) continue;
    known.append(known.empty() ? "" : ", ").append(route.method).append(" ").append(route.path);
  }
  return refusal(404, ErrorKind::not_found, "no such route; there are " + known);
}

}  // namespace cochat::server
