#pragma once

#include <chrono>
#include <cochat/backend.hpp>
#include <cochat/client.hpp>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace cochat {

/// The upstreams of a `Router`, and which of them serve each model.
struct RouterConfig {
  /// A client, with the name that routes, errors and observers call it by.
  struct Upstream {
    /// Sets the members of the same names.
    Upstream(std::string name, Client client, bool takes_call_keys = false)
        : name(std::move(name)), client(std::move(client)), takes_call_keys(takes_call_keys) {}

    /// Its name, which no other upstream may have. If it is empty, an HTTP client's "host:port".
    std::string name;
    /// A client of any dialect or backend. The router turns its own retries off.
    Client client;
    /// Whether it takes calls that bring their own credentials: a `CallOptions::api_key`, or a
    /// header for which `is_secret_name()`. Such a call goes only to upstreams that have this set,
    /// and those that serve one model, or "*", must belong to one provider.
    bool takes_call_keys;
    /// Any name for the provider, to say that upstreams on different hosts may be given the same
    /// keys. By default it is an HTTP client's host, and any other client is a provider by itself.
    std::string provider;
  };

  /// One way to serve a model.
  struct Route {
    /// Sets the members of the same names.
    Route(std::string upstream, std::string model = "", int tier = 0)
        : upstream(std::move(upstream)), model(std::move(model)), tier(tier) {}

    std::string upstream;  ///< The name of one of `upstreams`.
    std::string model;     ///< What that upstream is asked for. By default, the request's model.
    int tier;              ///< A route is used only when none of a lower tier can be.
    /// The model whose vectors the route gives, if the upstream has another name for it, such as a
    /// deployment's. By default it is the model that the upstream is asked for.
    std::string embedding_model;
    /// The size of the model's context, in tokens, or 0 if it is not known. A prompt that is too
    /// long for one route moves on, but only to routes for which this is larger.
    std::int64_t context = 0;
  };

  RouterConfig() = default;

  /// The clients to route among. There must be at least one.
  std::vector<Upstream> upstreams;
  /// The routes of each model that a request may name. Those of "*" serve any other request. If
  /// there are no models, all upstreams share all requests.
  std::map<std::string, std::vector<Route>> models;
  /// This many independent failures in a row open a route's circuit, so that calls avoid the route.
  int failure_threshold = 5;
  /// How long a circuit stays open before one call may try.
  std::chrono::milliseconds cooldown = std::chrono::seconds(30);
  /// Whether a call stays unsent while all its routes are down or cooling down. If this is false it
  /// tries them all the same, and a model's only route is called as if there were no router.
  bool fail_fast = true;
  /// If a stream has had no output for this long, the next route is tried beside the first, and the
  /// one that loses is cancelled. This is called hedging, and is off by default.
  std::optional<std::chrono::milliseconds> hedge_after;
  /// How often a call goes round its routes again, after a wait, if all failed and one may recover.
  /// `CallOptions::max_retries` replaces it.
  int max_retries = 2;
  /// The time for all of a call's attempts and waits, unless its options set `timeouts.total`.
  std::optional<std::chrono::milliseconds> total_timeout;
};

/// A backend over several clients. A call goes to the route of the lowest tier whose upstream has
/// the fewest calls in flight, or to the one that its `CallOptions::affinity` picks.
///
/// A call goes to the next route at once if another may do better: after a failure of the server or
/// the account, or if the route lacks the model, cannot express the request or has too small a
/// `Route::context`. It never moves on after the caller's own mistake, or once it has given output.
/// If all routes fail, the `Error` says how each did, and has the kind and details of the one that
/// may recover first.
///
/// Each route has a circuit breaker, and cools down for as long as `Retry-After` asks. Both go by
/// `Error::fault()`. Failures that a request may have caused make calls prefer other routes, but
/// never keep them from their last one.
///
/// Any threads may use it at once.
class Router : public Backend {
 public:
  /// Makes a router. Throws an `Error` of kind `invalid_request` that names a bad setting.
  explicit Router(RouterConfig config);
  /// Makes a router with the settings of `sibling`, for another `io_context`. The two share what
  /// they learn of each route's health and load. `clients` take the place of those of its
  /// upstreams, in order.
  Router(const Router& sibling, const std::vector<Client>& clients);

  /// Streams the chunks of exactly one upstream. Chunks that come before its first output are held
  /// back until that output arrives. A model with no route is an `Error` of kind `not_found` that
  /// lists the known ones.
  /// @runs_when_pulled
  async_generator<ChatChunk> stream(ChatRequest request, CallOptions options) override;
  /// Gives a whole answer. It is routed like a stream, but is never hedged.
  /// @runs_when_awaited
  boost::asio::awaitable<ChatCompletion> complete(ChatRequest request,
                                                  CallOptions options) override;
  /// Turns texts into vectors, and is routed like `complete()`. A `Client` routes each part of a
  /// long list by itself. Vectors of different models cannot be compared, so it uses only the
  /// routes with the `embedding_model` of the first, in the order of tiers, that has embeddings.
  /// @runs_when_awaited
  boost::asio::awaitable<Embeddings> embed(EmbedRequest request, CallOptions options) override;
  /// The names in `RouterConfig::models`, and for "*" what one of its upstreams lists.
  /// @runs_when_awaited
  boost::asio::awaitable<std::vector<ModelInfo>> list_models(CallOptions options) override;
  /// Counts tokens, and is routed like `complete()`. Its success or failure does not affect a
  /// route's health.
  /// @runs_when_awaited
  boost::asio::awaitable<std::int64_t> count_tokens(ChatRequest request,
                                                    CallOptions options) override;
  /// Warms every upstream up at once, and fails only if all do.
  /// @runs_when_awaited
  boost::asio::awaitable<void> warm_up(std::size_t calls) override;

  /// False only while every route is out by its server's or its account's fault.
  bool is_ready() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace cochat
