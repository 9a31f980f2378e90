#include "policy/routed_call.hpp"

#include <algorithm>
#include <cochat/detail/ready_queue.hpp>
#include <map>
#include <utility>
#include <vector>

#include "async/reader.hpp"
#include "base/callbacks.hpp"
#include "base/footprint.hpp"
#include "policy/client_access.hpp"
#include "policy/deadlines.hpp"

namespace cochat::policy {
namespace {

/// What an attempt's callbacks keep. They may live longer than the attempt.
struct AttemptNotes {
  explicit AttemptNotes(std::shared_ptr<MemoryAccount> account) : memory(std::move(account)) {}

  Reservation memory;
  detail::UpstreamClock clock{Clock::now()};
  std::string request_id;
  bool has_told_of_attempt = false;
};

struct Attempt {
  /// Returns whether the call must now stay with this attempt.
  bool hold(ChatChunk chunk) {
    // What comes before output says little, and a server can send any amount of it.
    constexpr std::size_t max_held = 32;
    is_committed = is_committed || is_part_of_answer(chunk);
    if (held.size() == max_held && !is_committed) held.pop_back();
    // An error event may have a finish reason, so what follows one tells whether it failed.
    is_ending = is_ending || std::ranges::any_of(chunk.choices(), [](const ChoiceDelta& choice) {
                  return choice.finish_reason() != FinishReason::none;
                });
    const bool has_output = std::ranges::any_of(chunk.choices(), &ChoiceDelta::has_output);
    held.push_back(std::move(chunk));
    return is_committed && (has_output || !is_ending || held.size() > max_held);
  }

  Balancer::Lease lease;
  std::shared_ptr<AttemptNotes> notes;
  async_generator<ChatChunk> chunks;
  std::vector<ChatChunk> held{};
  bool is_committed = false;
  bool is_ending = false;
};

Timeouts only_total(std::optional<std::chrono::milliseconds> total) {
  Timeouts timeouts;
  timeouts.total = total;
  return timeouts;
}

/// The steps of `routed_call()` between its waits.
class RoutedCall {
 public:
  RoutedCall(std::shared_ptr<Routing> routing, RoutedRequest&& request, CallOptions&& options,
             GeneratorControl body)
      : routing_(std::move(routing)),
        request_(std::move(request)),
        options_(std::move(options)),
        plan_(*routing_->balancer, routing_->config, request_, options_),
        deadlines_(only_total(options_.timeouts.total), only_total(routing_->config.total_timeout),
                   Clock::now()),
        memory_(options_.on_buffer
                    ? std::make_shared<BufferAccount>(std::exchange(options_.on_buffer, nullptr))
                    : nullptr),
        request_memory_(memory_),
        body_(body),
        ready_(body) {
    request_memory_.resize(request_.bytes);
    body.expire_at(deadlines_.nearest());
    options_.stop_token = {};  // It holds for the whole call, so no attempt needs it.
    if (!plan_.is_passthrough()) options_.max_retries = 0;
    body.on_cancel([this] {
      is_cancelled_ = true;
      for (auto& [id, attempt] : attempts_) attempt.chunks.cancel();
    });
  }
  RoutedCall(const RoutedCall&) = delete;
  RoutedCall& operator=(const RoutedCall&) = delete;
  ~RoutedCall() {
    body_.on_cancel([] {});
  }

  /// Does what can be done without `wait()`. Returns the attempt that has won, or null.
  Attempt* advance() {
    while (true) {
      check_time();
      if (const std::optional<std::size_t> id = ready_.pop()) {
        if (read(*id)) return &keep_only(*id);
        continue;
      }
      RoutePlan::Step step = next_step();
      if (step.retry) call_back(options_.observer.on_retry, *step.retry);
      if (!step.attempt) return nullptr;
      start(std::move(*step.attempt));
    }
  }
  asio::awaitable<bool> wait() { return ready_.wait(plan_.due()); }

  /// Stands in for the timer, which cannot end a call that never has to wait.
  void check_time() const {
    note_use(deadlines_);
    if (is_late()) detail::throw_aborted();
  }

  /// The call's error. It counts against the running attempts, if it is of a kind that can.
  Error fail(const std::exception_ptr& failure) {
    const bool was_sent = plan_.was_sent() || std::ranges::any_of(attempts_, [](const auto& each) {
                            return each.second.notes->clock.has_sent();
                          });
    Error error = Error::from(failure);
    // A body that is really cancelled is not resumed, so a cancellation that it sees is a timeout.
    if (error.kind() == ErrorKind::cancelled && is_late()) {
      error = time_out();
    } else {
      for (auto& [id, attempt] : attempts_) plan_.note_failure(attempt.lease, error, Clock::now());
    }
    return with_detail(error, &ErrorDetails::was_sent, was_sent);
  }

 private:
  bool is_late() const {
    return deadlines_.nearest() != end_of_time && Clock::now() >= deadlines_.nearest();
  }

  /// Each attempt is judged by its own clock. The call is no server's fault if no attempt was.
  Error time_out() {
    if (attempts_.empty()) return deadlines_.error(detail::UpstreamClock(Clock::time_point::min()));
    std::optional<Error> worst;
    for (auto& [id, attempt] : attempts_) {
      const Error error = deadlines_.error(attempt.notes->clock);
      plan_.note_failure(attempt.lease, error, Clock::now());
      if (!worst || error.fault() != Fault::process) worst = error;
    }
    if (!request_.send) return *worst;  // An attempt has won.
    const Attempt& latest = attempts_.rbegin()->second;
    if (has_raced_) name_again(latest.lease.route(), latest.notes->request_id);
    return plan_.with_history(*worst);
  }

  const RouterConfig::Upstream& upstream_of(const Balancer::Route& route) const {
    return routing_->config.upstreams[route.upstream];
  }

  AttemptInfo attempt_on(const Balancer::Route& route) const {
    AttemptInfo info(upstream_of(route).name);
    info.model = route.model;
    return info;
  }

  /// Tells observers that the call's answer or error is that of an attempt they have heard of.
  void name_again(const Balancer::Route& route, const std::string& request_id) const {
    AttemptInfo info = attempt_on(route);
    info.is_new = false;
    info.request_id = request_id;
    call_back(options_.observer.on_attempt, info);
  }

  RoutePlan::Step next_step() {
    const Clock::time_point now = Clock::now();
    try {
      return plan_.next(now, deadlines_.time_left(now), random_jitter());
    } catch (const Error& error) {
      const Balancer::Route* blamed = plan_.blamed();
      if (blamed != nullptr && (has_raced_ || blamed != latest_route_)) {
        name_again(*blamed, error.details().request_id);
      }
      throw;
    }
  }

  void start(Balancer::Lease lease) {
    const Balancer::Route& route = lease.route();
    call_back(options_.observer.on_attempt, attempt_on(route));
    if (is_cancelled_) detail::throw_aborted();  // By an observer, while the body ran.
    auto notes = std::make_shared<AttemptNotes>(memory_);
    async_generator<ChatChunk> chunks =
        request_.send(upstream_of(route).client, route.model.empty() ? request_.model : route.model,
                      options_for(route, notes), plan_.is_passthrough());
    async::keep_alive(chunks, routing_);  // A cancelled attempt may end after the call.
    if (plan_.is_passthrough()) request_memory_.release();
    latest_route_ = &route;
    has_raced_ = has_raced_ || !attempts_.empty();
    const std::size_t id = ++attempt_count_;
    const auto place =
        attempts_.emplace(id, Attempt{std::move(lease), std::move(notes), std::move(chunks)});
    ready_.watch(place.first->second.chunks, id);
  }

  CallOptions options_for(const Balancer::Route& route,
                          const std::shared_ptr<AttemptNotes>& notes) const {
    CallOptions options = options_;
    options.timeouts.total = detail::ClientAccess::total_timeout_of(upstream_of(route).client);
    options.upstream_clock = {notes, &notes->clock};
    if (memory_) {
      options.on_buffer = [notes, memory = memory_](std::size_t bytes) {
        notes->memory.resize(bytes);
        memory->catch_up();
      };
    }
    Observer& observer = options.observer;
    if (!observer.on_attempt) return options;
    // The first attempt has been told of, since not every backend does so.
    observer.on_attempt = [notes, first = attempt_on(route),
                           tell = options_.observer.on_attempt](AttemptInfo info) {
      info.upstream = first.upstream;
      if (info.model.empty()) info.model = first.model;
      if (std::exchange(notes->has_told_of_attempt, true)) tell(info);
    };
    observer.on_response = [notes, tell = options_.observer.on_response](const ResponseInfo& head) {
      notes->request_id = head.request_id;
      if (tell) tell(head);
    };
    return options;
  }

  /// Takes the result of an attempt's pull. Returns whether that attempt has won.
  bool read(std::size_t id) {
    Attempt& attempt = attempts_.at(id);
    std::optional<ChatChunk> chunk;
    try {
      chunk = detail::ReadyQueue::take(attempt.chunks);
    } catch (...) {
      plan_.fail(std::move(attempt.lease), Error::from(std::current_exception()), Clock::now());
      attempts_.erase(id);
      return false;
    }
    if (!chunk || attempt.hold(std::move(*chunk))) return true;
    ready_.watch(attempt.chunks, id);
    return false;
  }

  /// An upstream that hangs meets no timeout, since a later attempt wins first.
  void note_lost_hedge(Attempt& attempt) {
    const Clock::time_point now = Clock::now();
    if (!attempt.notes->clock.has_run_for(routing_->config.hedge_after.value() / 2, now)) return;
    plan_.note_failure(attempt.lease, Error(ErrorKind::timeout, "a later attempt won"), now);
  }

  Attempt& keep_only(std::size_t id) {
    // The loser's observers hear of its end here, and may cancel the call, which walks the map.
    for (auto& [other, attempt] : attempts_) {
      if (other == id) continue;
      if (other < id) note_lost_hedge(attempt);
      attempt.chunks.cancel();
      attempt.notes->memory.release();
    }
    std::erase_if(attempts_, [id](const auto& each) { return each.first != id; });
    Attempt& winner = attempts_.at(id);
    winner.lease.note_output();
    deadlines_.note_output();
    request_.send = nullptr;
    request_memory_.release();
    if (memory_) memory_->catch_up();
    if (has_raced_) name_again(winner.lease.route(), winner.notes->request_id);
    return winner;
  }

  std::shared_ptr<Routing> routing_;
  RoutedRequest request_;  // Its `send` goes when an attempt has won.
  CallOptions options_;
  RoutePlan plan_;
  Deadlines deadlines_;
  std::shared_ptr<BufferAccount> memory_;  // Null if nobody asks.
  Reservation request_memory_;
  GeneratorControl body_;
  detail::ReadyQueue ready_;
  std::map<std::size_t, Attempt> attempts_;
  std::size_t attempt_count_ = 0;
  const Balancer::Route* latest_route_ = nullptr;
  bool has_raced_ = false;
  bool is_cancelled_ = false;
};

}  // namespace

async_generator<ChatChunk> routed_call(std::shared_ptr<Routing> routing, RoutedRequest request,
                                       CallOptions options) {
  const GeneratorControl self = co_await this_generator;
  RoutedCall call(std::move(routing), std::move(request), std::move(options), self);
  try {
    Attempt* winner = nullptr;
    while ((winner = call.advance()) == nullptr) co_await call.wait();
    for (ChatChunk& chunk : winner->held) co_yield std::move(chunk);
    winner->held = std::vector<ChatChunk>();
    COCHAT_FOR_CO_AWAIT(ChatChunk&& chunk, winner->chunks) {
      co_yield std::move(chunk);
      note_first_local(self);
      call.check_time();
    }
    winner->lease.note_success();
  } catch (...) {
    throw call.fail(std::current_exception());
  }
}

}  // namespace cochat::policy
