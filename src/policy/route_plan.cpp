#include "policy/route_plan.hpp"

#include <algorithm>
#include <tuple>

#include "base/errors.hpp"
#include "policy/client_access.hpp"
#include "policy/credentials.hpp"
#include "values/embed_batches.hpp"

namespace cochat::policy {
namespace {

/// For a message: the first credential that the call brings, or nothing.
std::string credential_of(const CallOptions& options) {
  if (has_own_key(options)) return "a key of its own";
  const auto found =
      std::ranges::find_if(options.headers, is_secret_name, &Headers::value_type::first);
  return found == options.headers.end() ? "" : "the secret header " + excerpt(found->first);
}

bool lacks_embeddings(const Error& error) noexcept {
  return error.details().provider_code == values::no_embeddings_code;
}

/// Whether the route is the wrong one for this request, which says little about why a call failed.
bool is_mismatch(const Error& error) noexcept {
  const bool cannot_express =
      error.kind() == ErrorKind::invalid_request && error.details().was_sent == false;
  return cannot_express || lacks_embeddings(error) || error.kind() == ErrorKind::not_found;
}

bool may_pass_elsewhere(const Error& error) noexcept {
  using enum ErrorKind;
  if (error.details().follows_server_tool) return false;
  // Another upstream has another key, which may be allowed more, or come from a provider that
  // works.
  if (error.kind() == permission || error.kind() == authentication) return true;
  if (error.details().is_local) return false;
  if (error.kind() == rate_limit || error.kind() == quota || error.kind() == budget) return true;
  return error.retryable() || is_mismatch(error) ||
         (error.fault() != Fault::request && error.fault() != Fault::process);
}

/// An open circuit is there to fail fast.
bool is_worth_waiting_out(const Error& refusal) noexcept {
  return refusal.retryable() && refusal.details().provider_code != open_circuit_code;
}

}  // namespace

Error with_routes(const Error& error, std::vector<RouteFailure> routes) {
  std::string message = error.what();
  for (const auto& [route, failure] : routes) {
    message += "; " + route + ": " + std::string(to_string(failure.kind())) + ": " + failure.what();
  }
  ErrorDetails details = error.details();
  details.routes = std::move(routes);
  return {error.kind(), message, std::move(details)};
}

RoutePlan::RoutePlan(Balancer& balancer, const RouterConfig& config, const CallTraits& call,
                     const CallOptions& options)
    : balancer_(&balancer),
      config_(&config),
      caller_{options.affinity, call.model, account_of(options) != 0, call.proves_health},
      hedge_after_(call.may_hedge ? config.hedge_after.value_or(Timeouts::never) : Timeouts::never),
      rounds_(options.max_retries.value_or(config.max_retries)) {
  const std::string credential = credential_of(options);
  const std::vector<Balancer::Route>& routes = balancer.routes_of(call.model);
  is_passthrough_ = !config.fail_fast && routes.size() == 1;
  for (const Balancer::Route& route : routes) {
    if (!credential.empty() && !config.upstreams[route.upstream].takes_call_keys) continue;
    if (call.is_embedding) {
      other_embedding_models_.push_back(&route);
    } else {
      candidates_.push_back({&route, std::nullopt});
    }
  }
  add_next_embedding_model();
  if (!candidates_.empty()) return;
  throw request_error("the call has " + credential +
                      ", and no upstream of its model has takes_call_keys");
}

const std::string& RoutePlan::embedding_model_of(const Balancer::Route& route) const {
  for (const std::string* name : {&route.embedding_model, &route.model, &caller_.model}) {
    if (!name->empty()) return *name;
  }
  return detail::ClientAccess::model_of(config_->upstreams[route.upstream].client);
}

/// The choice depends on no route's health, so every call and every process makes the same.
void RoutePlan::add_next_embedding_model() {
  if (other_embedding_models_.empty()) return;
  const std::string& model = embedding_model_of(
      **std::ranges::min_element(other_embedding_models_, {}, &Balancer::Route::tier));
  for (const Balancer::Route* route : std::exchange(other_embedding_models_, {})) {
    if (embedding_model_of(*route) == model) {
      candidates_.push_back({route, std::nullopt});
    } else {
      other_embedding_models_.push_back(route);
    }
  }
}

RoutePlan::Step RoutePlan::next(Clock::time_point now, std::chrono::milliseconds time_left,
                                double jitter) {
  Step step;
  if (mistake_ && running_ == 0) throw Error(*mistake_);
  if (now < due_) return step;
  const bool is_last_resort = running_ == 0 && !will_retry_a_good_route(now);
  do {
    if (std::optional<Balancer::Lease> attempt = begin_attempt(is_last_resort, now)) {
      if (untold_) step.retry.emplace(++retries_, std::chrono::milliseconds(0), *untold_);
      untold_.reset();
      step.attempt.emplace(std::move(*attempt));
      return step;
    }
    due_ = end_of_time;
    if (running_ > 0) return step;
  } while (!end_round(is_last_resort, now));

  const Candidate& best = most_hopeful(now);
  const Error error = summary(best, now);
  const bool has_hope = std::ranges::any_of(candidates_, &Candidate::is_in_round);
  if (has_hope) step.retry = rounds_.plan_retry(error, time_left, jitter);
  if (!step.retry) {
    if (best.was_tried) blamed_ = best.route;
    throw Error(error);
  }
  step.retry->number = ++retries_;
  untold_.reset();
  due_ = now + step.retry->delay;
  return step;
}

/// That is a better bet than a route whose circuit is open, which may hang.
bool RoutePlan::will_retry_a_good_route(Clock::time_point now) const {
  return rounds_.has_retries_left() &&
         std::ranges::any_of(candidates_, [&](const Candidate& candidate) {
           return candidate.was_tried && candidate.failure->retryable() &&
                  candidate.not_before <= now &&
                  !balancer_->refusal(*candidate.route, caller_, now);
         });
}

std::optional<Balancer::Lease> RoutePlan::begin_attempt(bool is_last_resort,
                                                        Clock::time_point now) {
  std::vector<const Balancer::Route*> routes;
  for (const Candidate& candidate : candidates_) {
    if (candidate.is_in_round && now >= candidate.not_before) routes.push_back(candidate.route);
  }
  std::optional<Balancer::Lease> attempt = balancer_->take(routes, caller_, is_last_resort, now);
  if (!attempt) return attempt;
  Candidate& candidate = candidate_of(*attempt);
  candidate.was_tried = true;
  candidate.is_in_round = false;
  due_ = ++running_ == 1 ? after(now, hedge_after_) : end_of_time;
  return attempt;
}

RoutePlan::Candidate& RoutePlan::candidate_of(const Balancer::Lease& attempt) {
  return *std::ranges::find(candidates_, &attempt.route(), &Candidate::route);
}

void RoutePlan::note_failure(Balancer::Lease& attempt, const Error& error, Clock::time_point now) {
  attempt.note_failure(error, candidate_of(attempt).has_counted, now);
  was_sent_ = was_sent_ || error.was_sent();
}

void RoutePlan::fail(Balancer::Lease attempt, const Error& error, Clock::time_point now) {
  note_failure(attempt, error, now);
  --running_;
  Candidate& candidate = candidate_of(attempt);
  candidate.failure = untold_ = error;
  const auto asked = error.details().retry_after;
  candidate.not_before = asked ? after(now, *asked) : Clock::time_point::min();
  if (!mistake_ &&
      (is_passthrough_ || !(may_pass_elsewhere(error) || rule_out_as_small(candidate)))) {
    mistake_ = error;
    blamed_ = candidate.route;
  }
  due_ = mistake_ ? end_of_time : now;
  const auto cannot_embed = [](const Candidate& each) {
    return each.failure && lacks_embeddings(*each.failure);
  };
  if (std::ranges::all_of(candidates_, cannot_embed)) add_next_embedding_model();
}

/// If the prompt was too long for `failed`, and another route has a larger context, rules out those
/// that have not. Returns whether it did.
bool RoutePlan::rule_out_as_small(const Candidate& failed) {
  const Error error = *failed.failure;
  const auto is_larger = [size = failed.route->context](const Candidate& each) {
    return each.route->context > size;
  };
  if (error.kind() != ErrorKind::context_length || error.details().follows_server_tool ||
      std::ranges::none_of(candidates_, is_larger)) {
    return false;
  }
  for (Candidate& candidate : candidates_) {
    if (is_larger(candidate)) continue;
    if (&candidate != &failed) candidate.failure.emplace(error.kind(), "its context is no larger");
    candidate.is_too_small = true;
    candidate.is_in_round = false;
  }
  return true;
}

/// Puts the routes that are worth a wait into the next round. Returns false if another thread has
/// just freed a route of this round.
bool RoutePlan::end_round(bool is_last_resort, Clock::time_point now) {
  std::vector<std::optional<Balancer::Refusal>> refusals;
  for (const Candidate& candidate : candidates_) {
    const auto& refusal = refusals.emplace_back(balancer_->refusal(*candidate.route, caller_, now));
    const bool is_free = !refusal || (is_last_resort && !refusal->is_firm);
    if (candidate.is_in_round && now >= candidate.not_before && is_free) return false;
  }
  for (std::size_t i = 0; i < candidates_.size(); ++i) {
    Candidate& candidate = candidates_[i];
    if (candidate.is_too_small) continue;
    const std::optional<Balancer::Refusal>& refusal = refusals[i];
    if (refusal && !candidate.was_tried) candidate.failure = refusal->error;
    candidate.is_in_round = candidate.failure->retryable();
    if (!refusal || !refusal->is_firm) continue;
    candidate.not_before =
        std::max(candidate.not_before, after(now, *refusal->error.details().retry_after));
    candidate.is_in_round = candidate.is_in_round && is_worth_waiting_out(refusal->error);
  }
  return true;
}

const RoutePlan::Candidate& RoutePlan::most_hopeful(Clock::time_point now) const {
  return *std::ranges::min_element(candidates_, {}, [now](const Candidate& candidate) {
    return std::tuple(!candidate.is_in_round, !candidate.failure->retryable(),
                      is_mismatch(*candidate.failure), std::max(candidate.not_before, now),
                      !candidate.was_tried);
  });
}

Error RoutePlan::summary(const Candidate& best, Clock::time_point now) const {
  ErrorDetails details = best.failure->details();
  details.was_sent = was_sent_;
  if (best.not_before != Clock::time_point::min()) {
    const Clock::duration wait = std::max(best.not_before, now) - now;
    details.retry_after = std::chrono::ceil<std::chrono::milliseconds>(wait);
  }
  return with_history(Error(best.failure->kind(), "no upstream answered", std::move(details)));
}

std::string RoutePlan::name_of(const Balancer::Route& route) const {
  const std::string& upstream = config_->upstreams[route.upstream].name;
  return route.model.empty() ? upstream : upstream + " (" + route.model + ')';
}

Error RoutePlan::with_history(const Error& error) const {
  std::vector<RouteFailure> routes;
  for (const Candidate& candidate : candidates_) {
    if (candidate.failure) routes.emplace_back(name_of(*candidate.route), *candidate.failure);
  }
  const Error listed = with_routes(error, std::move(routes));
  std::string message = listed.what();
  for (const Balancer::Route* route : other_embedding_models_) {
    message += "; " + name_of(*route) + ": not used, since it has another embedding_model";
  }
  return {error.kind(), message, listed.details()};
}

}  // namespace cochat::policy
