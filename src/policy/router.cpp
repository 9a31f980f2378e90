#include <algorithm>
#include <cochat/adaptors.hpp>
#include <cochat/router.hpp>

#include "base/errors.hpp"
#include "policy/client_access.hpp"
#include "policy/routed_call.hpp"
#include "values/request_weight.hpp"
#include "values/view.hpp"

namespace cochat {
namespace policy {
namespace {

/// Makes a function that starts an attempt. The caller's `Client` watches the stop token and
/// records the call, so the attempt goes straight to the backend unless the upstream has an
/// observer.
template <class Result, class... Arguments>
auto sender(Result (Client::*of_client)(Arguments...) const,
            Result (Backend::*of_backend)(Arguments...)) {
  return [=](const Client& upstream, Arguments&&... arguments) {
    Backend* const backend = detail::ClientAccess::unobserved_backend_of(upstream);
    if (backend != nullptr) return (backend->*of_backend)(std::move(arguments)...);
    return (upstream.*of_client)(std::move(arguments)...);
  };
}

/// Each attempt gives `send` a copy of `request` that names the route's model.
template <class Request, class Send>
RoutedRequest routed_request(Request request, Send send) {
  if constexpr (std::is_same_v<Request, ChatRequest>) values::reduce_to_view(request);
  RoutedRequest routed;
  routed.model = request.model;
  routed.bytes = values::weight_of(request);
  routed.is_embedding = std::is_same_v<Request, EmbedRequest>;
  routed.send = [request = std::move(request), send](const Client& client, const std::string& model,
                                                     CallOptions options, bool is_last) mutable {
    Request copy = is_last ? std::move(request) : request;
    copy.model = model;
    return send(client, std::move(copy), std::move(options));
  };
  return routed;
}

/// An attempt with a whole result. A cancelled body is not resumed, so `place` may go before it.
template <class Send, class Result, class... Arguments>
async_generator<ChatChunk> storing(Result& place, Send send, const Client& upstream,
                                   Arguments... arguments) {
  place = co_await send(upstream, std::move(arguments)...);
}

template <class Result, class Send, class Request>
asio::awaitable<Result> routed_whole(std::shared_ptr<Routing> routing, Send send, Request request,
                                     CallOptions options, bool proves_health) {
  Result result{};
  const auto store = [send, &result](const Client& client, Request&& copy, CallOptions&& its) {
    return storing(result, send, client, std::move(copy), std::move(its));
  };
  RoutedRequest routed = routed_request(std::move(request), store);
  routed.proves_health = proves_health;
  auto attempts = routed_call(std::move(routing), std::move(routed), std::move(options));
  co_await attempts.next();
  co_return result;
}

async_generator<RouteFailure> warm_up_failure(RouterConfig::Upstream upstream, std::size_t calls) {
  std::optional<RouteFailure> failure;
  try {
    co_await upstream.client.warm_up(calls);
  } catch (...) {
    failure.emplace(upstream.name, Error::from(std::current_exception()));
  }
  if (failure) co_yield std::move(*failure);
}

}  // namespace
}  // namespace policy

struct Router::State : policy::Routing {
  State(RouterConfig config, std::shared_ptr<policy::Balancer> balancer)
      : Routing{std::move(config), std::move(balancer)} {}
};

Router::Router(RouterConfig config) {
  for (RouterConfig::Upstream& upstream : config.upstreams) {
    if (upstream.name.empty()) upstream.name = detail::ClientAccess::address_of(upstream.client);
  }
  auto balancer = std::make_shared<policy::Balancer>(config);
  state_ = std::make_shared<State>(std::move(config), std::move(balancer));
}

Router::Router(const Router& sibling, const std::vector<Client>& clients) {
  RouterConfig config = sibling.state_->config;
  const auto address_of = detail::ClientAccess::address_of;
  if (!std::ranges::equal(
          config.upstreams, clients, {},
          [&](const auto& upstream) { return address_of(upstream.client); }, address_of)) {
    throw request_error(
        "the router needs one client for each upstream of its sibling, at the same address");
  }
  for (std::size_t i = 0; i < clients.size(); ++i) config.upstreams[i].client = clients[i];
  state_ = std::make_shared<State>(std::move(config), sibling.state_->balancer);
}

async_generator<ChatChunk> Router::stream(ChatRequest request, CallOptions options) {
  const auto send = policy::sender(&Client::stream, &Backend::stream);
  policy::RoutedRequest routed = policy::routed_request(std::move(request), send);
  routed.may_hedge = true;
  return policy::routed_call(state_, std::move(routed), std::move(options));
}

asio::awaitable<ChatCompletion> Router::complete(ChatRequest request, CallOptions options) {
  const auto send = policy::sender(&Client::complete, &Backend::complete);
  return policy::routed_whole<ChatCompletion>(state_, send, std::move(request), std::move(options),
                                              true);
}

asio::awaitable<Embeddings> Router::embed(EmbedRequest request, CallOptions options) {
  const bool is_sent = !request.texts.empty();
  const auto send = policy::sender(&Client::embed, &Backend::embed);
  return policy::routed_whole<Embeddings>(state_, send, std::move(request), std::move(options),
                                          is_sent);
}

asio::awaitable<std::int64_t> Router::count_tokens(ChatRequest request, CallOptions options) {
  const auto send = policy::sender(&Client::count_tokens, &Backend::count_tokens);
  return policy::routed_whole<std::int64_t>(state_, send, std::move(request), std::move(options),
                                            false);
}

asio::awaitable<std::vector<ModelInfo>> Router::list_models(CallOptions options) {
  std::vector<ModelInfo> listed;
  if (state_->balancer->serves_any_model()) {
    policy::RoutedRequest routed;
    routed.model = "*";
    routed.proves_health = false;
    routed.send = [&listed](const Client& client, const std::string&, CallOptions its, bool) {
      const auto send = policy::sender(&Client::list_models, &Backend::list_models);
      return policy::storing(listed, send, client, std::move(its));
    };
    auto attempts = policy::routed_call(state_, std::move(routed), std::move(options));
    co_await attempts.next();
  }
  std::vector<ModelInfo> models;
  for (const auto& [name, routes] : state_->config.models) {
    if (name != "*") models.emplace_back(name);
  }
  for (ModelInfo& model : listed) {
    if (!state_->config.models.contains(model.id)) models.push_back(std::move(model));
  }
  co_return models;
}

asio::awaitable<void> Router::warm_up(std::size_t calls) {
  const std::vector<RouterConfig::Upstream>& upstreams = state_->config.upstreams;
  std::vector<async_generator<RouteFailure>> all;
  all.reserve(upstreams.size());
  for (const auto& upstream : upstreams) all.push_back(policy::warm_up_failure(upstream, calls));
  std::vector<RouteFailure> failures;
  COCHAT_FOR_CO_AWAIT(RouteFailure&& failure, adaptors::merge(std::move(all))) {
    failures.push_back(std::move(failure));
  }
  if (failures.size() < upstreams.size()) co_return;
  const Error& last = failures.back().error;
  const Error summary(last.kind(), "no upstream could be warmed up", last.details());
  throw policy::with_routes(summary, std::move(failures));
}

bool Router::is_ready() const { return state_->balancer->is_ready(Clock::now()); }

}  // namespace cochat
