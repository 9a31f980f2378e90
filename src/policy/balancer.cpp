#include "policy/balancer.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "policy/client_access.hpp"

namespace cochat::policy {
namespace {

Error bad_router_setting(const std::string& problem) {
  return {ErrorKind::invalid_request, "the router " + problem};
}

/// A route's claim to a key in rendezvous hashing. FNV alone would rank similar names alike for
/// every key, so SplitMix64's last step follows it.
std::uint64_t claim_of(std::uint64_t key, std::uint64_t route) noexcept {
  std::uint64_t bits = key ^ route;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

/// Empty if nothing is known of it.
std::string provider_of(const RouterConfig::Upstream& upstream) {
  const std::string& address = detail::ClientAccess::address_of(upstream.client);
  return upstream.provider.empty() ? address.substr(0, address.rfind(':')) : upstream.provider;
}

/// A key does not say whom it is for, so any choice between two providers could give it away.
/// The routes of "*" count for every model, since they get mistyped names and `list_models()`.
void check_one_provider(const std::string& model,
                        const std::map<std::string, std::vector<Balancer::Route>>& models,
                        const RouterConfig& config) {
  std::vector<Balancer::Route> routes = models.at(model);
  if (const auto any = models.find("*"); any != models.end()) {
    routes.insert(routes.end(), any->second.begin(), any->second.end());
  }
  const RouterConfig::Upstream* first = nullptr;
  for (const Balancer::Route& route : routes) {
    const RouterConfig::Upstream& other = config.upstreams[route.upstream];
    if (!other.takes_call_keys) continue;
    if (first == nullptr) first = &other;
    if (first == &other) continue;
    if (!provider_of(other).empty() && provider_of(other) == provider_of(*first)) continue;
    throw bad_router_setting("would send a call's own key for the model \"" + model +
                             "\" to both \"" + first->name + "\" and \"" + other.name +
                             "\": set takes_call_keys on only one, or give them the same provider "
                             "if they take the same keys");
  }
}

}  // namespace

Balancer::Balancer(const RouterConfig& config)
    : fails_fast_(config.fail_fast), in_flight_(config.upstreams.size()) {
  if (config.upstreams.empty()) throw bad_router_setting("has no upstream");
  std::set<std::string> names;
  std::vector<RouterConfig::Route> all;
  for (const RouterConfig::Upstream& upstream : config.upstreams) {
    if (upstream.name.empty()) throw bad_router_setting("has an upstream with no name");
    if (!names.insert(upstream.name).second) {
      throw bad_router_setting("has two upstreams named \"" + upstream.name + '"');
    }
    all.emplace_back(upstream.name);
  }
  if (config.models.empty()) add_model("*", all, config);
  for (const auto& [name, routes] : config.models) add_model(name, routes, config);
  for (const auto& [name, routes] : routes_) check_one_provider(name, routes_, config);
}

void Balancer::add_model(const std::string& name, const std::vector<RouterConfig::Route>& routes,
                         const RouterConfig& config) {
  if (routes.empty()) throw bad_router_setting("has no route for the model \"" + name + '"');
  for (const RouterConfig::Route& route : routes) {
    const auto found =
        std::ranges::find(config.upstreams, route.upstream, &RouterConfig::Upstream::name);
    if (found == config.upstreams.end()) {
      throw bad_router_setting("has no upstream \"" + route.upstream + "\", which the model \"" +
                               name + "\" names");
    }
    const auto upstream = static_cast<std::size_t>(found - config.upstreams.begin());
    const std::string& model = route.model.empty() ? name : route.model;
    const Target fresh{Health(config.failure_threshold, config.cooldown), model == "*"};
    Target& target = targets_.try_emplace({upstream, model}, fresh).first->second;
    const std::uint64_t seed = stable_hash(route.upstream + '\n' + model);
    routes_[name].push_back(
        {upstream, route.model, route.embedding_model, route.tier, route.context, seed, &target});
  }
}

const std::vector<Balancer::Route>& Balancer::routes_of(const std::string& model) const {
  auto found = routes_.find(model);
  if (found == routes_.end()) found = routes_.find("*");
  if (found != routes_.end()) return found->second;
  std::string known;
  for (const auto& [name, routes] : routes_) known += (known.empty() ? "\"" : ", \"") + name + '"';
  ErrorDetails details;
  details.provider_code = "model_not_found";
  details.param = "model";
  details.was_sent = false;
  throw Error(ErrorKind::not_found,
              "there is no model \"" + excerpt(model) + "\"; the models are " + known, details);
}

Health::Caller Balancer::Target::view_of(const Caller& caller) const {
  return {is_for_any_model ? stable_hash(caller.model) : 0, caller.has_own_account};
}

std::optional<Balancer::Lease> Balancer::take(std::span<const Route* const> candidates,
                                              const Caller& caller, bool is_last_resort,
                                              Clock::time_point now) {
  const std::uint64_t key = stable_hash(caller.affinity);
  const std::lock_guard lock(mutex_);
  const auto standing_of = [&](const Route* route) {
    return route->target->health.standing(route->target->view_of(caller), now);
  };
  const auto rank = [&](const Route* route) {
    const std::uint64_t within_tier =
        caller.affinity.empty() ? in_flight_[route->upstream] : claim_of(key, route->seed);
    return std::tuple(standing_of(route), route->tier, within_tier, route->target->last_turn);
  };
  const auto best = std::ranges::min_element(candidates, {}, rank);
  if (best == candidates.end()) return std::nullopt;
  const Health::Standing standing = standing_of(*best);
  if (is_last_resort ? is_firm(standing) : standing != Health::Standing::good) return std::nullopt;

  const Route& route = **best;
  std::optional<Health::Ticket> ticket;
  if (caller.proves_health) ticket = route.target->health.admit(route.target->view_of(caller), now);
  route.target->last_turn = ++turns_;
  ++in_flight_[route.upstream];
  return Lease(*this, route, ticket);
}

std::optional<Balancer::Refusal> Balancer::refusal(const Route& route, const Caller& caller,
                                                   Clock::time_point now) const {
  const Health::Caller view = route.target->view_of(caller);
  const std::lock_guard lock(mutex_);
  const Health& health = route.target->health;
  const Health::Standing standing = health.standing(view, now);
  if (standing == Health::Standing::good) return std::nullopt;
  const std::optional<Error> cooldown = health.cooldown(view, now);
  return Refusal{cooldown ? *cooldown : health.open_circuit(now).value(), is_firm(standing)};
}

bool Balancer::is_ready(Clock::time_point now) const {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(targets_,
                             [&](const auto& each) { return each.second.health.is_ready(now); });
}

Balancer::Lease::Lease(Lease&& other) noexcept
    : balancer_(std::exchange(other.balancer_, nullptr)),
      route_(other.route_),
      ticket_(other.ticket_) {}

Balancer::Lease::~Lease() {
  if (balancer_ == nullptr) return;
  const std::lock_guard lock(balancer_->mutex_);
  if (ticket_) route_->target->health.leave(*ticket_);
  --balancer_->in_flight_[route_->upstream];
}

void Balancer::Lease::note_output() {
  const std::lock_guard lock(balancer_->mutex_);
  if (ticket_) route_->target->health.note_output(*ticket_);
}

void Balancer::Lease::note_success() {
  const std::lock_guard lock(balancer_->mutex_);
  if (ticket_) route_->target->health.note_success(*ticket_);
}

void Balancer::Lease::note_failure(const Error& error, bool& has_counted, Clock::time_point now) {
  if (!ticket_) return;
  const std::lock_guard lock(balancer_->mutex_);
  ticket_->has_counted = has_counted;
  route_->target->health.note_failure(*ticket_, error, now);
  has_counted = ticket_->has_counted;
}

}  // namespace cochat::policy
