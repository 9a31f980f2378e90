#include "transport/deadlines.hpp"

#include <sstream>

namespace cochat::transport {

using std::chrono::milliseconds;
using std::chrono::seconds;

Deadlines::Deadlines(const boost::asio::any_io_executor& executor, const Timeouts& call,
                     const Timeouts& client, std::function<void()> interrupt,
                     std::shared_ptr<Watchdog::Spare> spare)
    : idle_(call.idle.value_or(client.idle.value_or(seconds(300)))),
      watchdog_(executor, std::move(interrupt), std::move(spare)),
      connect_(call.connect.value_or(client.connect.value_or(seconds(10)))),
      first_token_(call.first_token.value_or(client.first_token.value_or(seconds(600)))),
      total_(call.total.value_or(client.total.value_or(Timeouts::never))) {
  total_due_ = after(Clock::now(), total_);
}

void Deadlines::begin_phase(milliseconds span) {
  phase_due_ = after(Clock::now(), span);
  idle_due_ = Clock::time_point::max();
  has_handed_over_ = has_new_data_ = false;
  watchdog_.expire_at(nearest());
}

void Deadlines::begin_connecting() {
  is_connecting_ = true;
  begin_phase(connect_);
}

void Deadlines::begin_request() {
  is_connecting_ = false;
  begin_phase(first_token_);
}

void Deadlines::shorten(milliseconds span) {
  watchdog_.expire_at(std::min(nearest(), after(Clock::now(), span)));
}

void Deadlines::end_attempt() { begin_phase(Timeouts::never); }

void Deadlines::before_read(Clock::time_point last_read) {
  const Clock::time_point now = Clock::now();
  if (std::exchange(has_handed_over_, false)) {
    for (Clock::time_point* due : {&phase_due_, &idle_due_}) {
      if (*due != Clock::time_point::max()) *due += now - last_read;
    }
    if (std::exchange(has_new_data_, false)) idle_due_ = after(now, idle_);
  }
  if (now >= nearest()) throw error();
  watchdog_.expire_at(nearest());
}

milliseconds Deadlines::time_left() const {
  if (total_due_ == Clock::time_point::max()) return Timeouts::never;
  return std::chrono::floor<milliseconds>(total_due_ - Clock::now());
}

Error Deadlines::error() const {
  const auto passed = [](std::string_view what, std::string_view name, milliseconds span) {
    std::ostringstream message;
    message << what << " within the " << name << " timeout ("
            << std::chrono::duration<double>(span).count() << " s)";
    return Error(ErrorKind::timeout, message.view());
  };
  if (nearest() == total_due_) return passed("the call did not end", "total", total_);
  if (nearest() == idle_due_) return passed("no more of the answer came", "idle", idle_);
  if (is_connecting_) return passed("no connection was made", "connect", connect_);
  return passed("no output came", "first-token", first_token_);
}

}  // namespace cochat::transport
