#include "policy/deadlines.hpp"

#include <array>
#include <sstream>

namespace cochat::policy {

using std::chrono::milliseconds;

Timeouts with_fallback(Timeouts timeouts, const Timeouts& fallback) {
  for (const auto each :
       {&Timeouts::connect, &Timeouts::first_token, &Timeouts::idle, &Timeouts::total}) {
    if (!(timeouts.*each)) timeouts.*each = fallback.*each;
  }
  return timeouts;
}

Deadlines::Deadlines(const Timeouts& of_call, const Timeouts& of_client, Clock::time_point now)
    : idle_(of_call.idle, of_client.idle),
      connect_(of_call.connect, of_client.connect),
      first_token_(of_call.first_token, of_client.first_token),
      total_(of_call.total, of_client.total) {
  total_due_ = after(now, total_.span);
}

void Deadlines::begin_phase(Clock::time_point due, bool awaits_output) {
  phase_due_ = due;
  idle_due_ = end_of_time;
  awaits_output_ = awaits_output;
  has_new_data_ = false;
}

void Deadlines::begin_connecting(Clock::time_point now) {
  begin_phase(after(now, connect_.span), false);
}

void Deadlines::begin_request(Clock::time_point now) {
  begin_phase(after(now, first_token_.span), true);
}

void Deadlines::end_attempt() { begin_phase(end_of_time, false); }

void Deadlines::excuse(Clock::duration pause) noexcept {
  // A shorter pause is the cost of any pull. Excusing those would let a flood go on for ever.
  if (pause < milliseconds(1)) return;
  for (Clock::time_point* due : {&phase_due_, &idle_due_}) {
    if (*due != end_of_time) *due += pause;
  }
}

milliseconds Deadlines::time_left(Clock::time_point now) const {
  return total_due_ == end_of_time ? Timeouts::never
                                   : std::chrono::floor<milliseconds>(total_due_ - now);
}

Error Deadlines::Timeout::error(TimeoutKind kind, std::string_view what, Fault fault) const {
  constexpr std::array names{"connect", "first-token", "idle", "total"};
  std::ostringstream message;
  message << what << " within the " << names[static_cast<std::size_t>(kind)] << " timeout ("
          << std::chrono::duration<double>(span).count() << " s)";
  ErrorDetails details;
  details.timeout = kind;
  details.fault = is_shortened && fault != Fault::process ? Fault::request : fault;
  return {ErrorKind::timeout, message.view(), details};
}

Error Deadlines::error(const detail::UpstreamClock& upstream) const {
  const auto unless_held_up = [&](const Timeout& timeout, Fault fault) {
    return upstream.is_to_blame_for(timeout.span, nearest()) ? fault : Fault::process;
  };
  if (nearest() == total_due_) {
    // After output, the answer is long or its consumer is slow.
    return total_.error(TimeoutKind::total, "the call did not end",
                        has_output_ ? Fault::request : unless_held_up(total_, Fault::uncertain));
  }
  if (nearest() == idle_due_)
    return idle_.error(TimeoutKind::idle, "no more of the answer came", Fault::uncertain);
  if (awaits_output_)
    return first_token_.error(TimeoutKind::first_token, "no output came", Fault::uncertain);
  return connect_.error(TimeoutKind::connect, "no connection was made",
                        unless_held_up(connect_, Fault::upstream));
}

}  // namespace cochat::policy
