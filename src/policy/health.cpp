#include "policy/health.hpp"

#include <algorithm>

namespace cochat::policy {
namespace {

using namespace std::chrono_literals;

/// A trial that says nothing for this long no longer keeps another from starting.
constexpr std::chrono::milliseconds trial_patience = 30s;
/// A server that is still down mostly fails a trial within this time.
constexpr std::chrono::milliseconds quick_failure = 1s;
constexpr std::size_t max_incidents = 64;
constexpr std::size_t max_cooldowns = 256;

/// How long a server is left alone after `error`. One wrong header must not take it out for days.
std::chrono::milliseconds cooldown_after(const Error& error) {
  if (error.fault() != Fault::account && error.fault() != Fault::upstream) return 0s;
  if (const auto asked = error.details().retry_after) {
    return std::min<std::chrono::milliseconds>(*asked, 1h);
  }
  if (error.fault() == Fault::upstream) return 0s;
  return error.kind() == ErrorKind::rate_limit ? 1s : 10s;
}

Error stay_away(ErrorKind kind, std::string_view why, Clock::duration wait, ErrorDetails details) {
  details.retry_after = std::chrono::ceil<std::chrono::milliseconds>(wait);
  details.was_sent = false;
  return {kind, why, std::move(details)};
}

}  // namespace

/// A trial that lasts may be one caller's long request, which must not prolong an outage for all.
bool Health::is_out(Clock::time_point now) const noexcept {
  const bool may_be_back = state_ == CircuitState::half_open && now >= trial_start_ + quick_failure;
  return is_open(now) && is_down() && !may_be_back;
}

Health::Standing Health::standing(const Caller& caller, Clock::time_point now) const {
  if (find_cooldown(caller, now) != nullptr) return Standing::out;
  if (!is_open(now)) return Standing::good;
  // One model can be down by itself.
  const bool concerns_caller = failing_model_ == 0 || failing_model_ == caller.model;
  return is_out(now) && concerns_caller ? Standing::out : Standing::suspect;
}

bool Health::is_ready(Clock::time_point now) const {
  if (is_out(now)) return false;
  // A cooldown of one model does not matter if another has been answering.
  return std::ranges::none_of(cooldowns_, [&](const auto& each) {
    const auto& [model, cooldown] = each;
    return now < cooldown.until && (model == 0 || working_model_ == 0 || model == working_model_);
  });
}

std::optional<Error> Health::open_circuit(Clock::time_point now) const {
  if (!is_open(now)) return std::nullopt;
  ErrorDetails details;
  details.provider_code = open_circuit_code;
  details.fault = is_down() ? Fault::upstream : Fault::uncertain;
  const Clock::duration wait =
      state_ == CircuitState::open ? next_trial_ - now : std::min(open_time_, quick_failure);
  return stay_away(ErrorKind::connection, "the circuit is open, since the server keeps failing",
                   wait, std::move(details));
}

std::optional<Error> Health::cooldown(const Caller& caller, Clock::time_point now) const {
  const Cooldown* found = find_cooldown(caller, now);
  if (found == nullptr) return std::nullopt;
  return stay_away(found->cause, "it is cooling down after an earlier call", found->until - now,
                   {});
}

const Health::Cooldown* Health::find_cooldown(const Caller& caller, Clock::time_point now) const {
  if (caller.has_own_account) return nullptr;
  for (const std::uint64_t model : {std::uint64_t{0}, caller.model}) {
    const auto found = cooldowns_.find(model);
    if (found != cooldowns_.end() && now < found->second.until) return &found->second;
  }
  return nullptr;
}

Health::Ticket Health::admit(const Caller& caller, Clock::time_point now) {
  if (state_ == CircuitState::closed || is_open(now)) return {caller, epoch_};
  state_ = CircuitState::half_open;
  trial_start_ = now;
  next_trial_ = after(now, std::max(open_time_, trial_patience));
  return {caller, epoch_, ++trials_};
}

void Health::note_output(Ticket& ticket) {
  if (ticket.epoch != epoch_ || state_ == CircuitState::closed) return;
  state_ = CircuitState::closed;
  failures_ = certain_failures_ = 0;
  ticket.epoch = ++epoch_;
}

void Health::note_success(Ticket& ticket) {
  note_output(ticket);
  if (ticket.epoch != epoch_) return;
  failures_ = certain_failures_ = 0;
  working_model_ = ticket.caller.model;
}

void Health::note_failure(Ticket& ticket, const Error& error, Clock::time_point now) {
  start_cooldown(ticket.caller, error, now);
  const Fault fault = error.fault();
  if (ticket.epoch != epoch_ || (fault != Fault::upstream && fault != Fault::uncertain)) return;
  count(ticket, error);
  if (is_trial(ticket)) {
    if (fault == Fault::uncertain) certain_failures_ = 0;  // It may be back, with a bad request.
  } else if (state_ == CircuitState::closed && failures_ >= failure_threshold_) {
    ++epoch_;
  } else {
    return;
  }
  state_ = CircuitState::open;
  next_trial_ = after(now, open_time_);
}

void Health::count(Ticket& ticket, const Error& error) {
  if (ticket.has_counted) return;
  if (const std::uint64_t incident = error.details().incident; incident != 0) {
    if (std::ranges::count(incidents_, incident) > 0) return;
    if (incidents_.size() == max_incidents) incidents_.erase(incidents_.begin());
    incidents_.push_back(incident);
  }
  ticket.has_counted = true;
  ++failures_;
  if (error.fault() != Fault::upstream) return;
  ++certain_failures_;
  failing_model_ = error.was_sent() ? ticket.caller.model : 0;
}

void Health::start_cooldown(const Caller& caller, const Error& error, Clock::time_point now) {
  const std::chrono::milliseconds span = cooldown_after(error);
  if (caller.has_own_account || span <= 0s) return;
  std::erase_if(cooldowns_, [&](const auto& each) { return each.second.until <= now; });
  // Providers limit each model by itself, but a key and its credit serve all.
  const bool is_for_all = error.fault() == Fault::account && error.kind() != ErrorKind::rate_limit;
  if (!is_for_all && cooldowns_.size() >= max_cooldowns) return;
  Cooldown& held = cooldowns_[is_for_all ? 0 : caller.model];
  if (now + span > held.until) held = {now + span, error.kind()};
}

void Health::leave(const Ticket& ticket) noexcept {
  if (is_trial(ticket)) next_trial_ = Clock::time_point::min();
}

}  // namespace cochat::policy
