#include "policy/routed_call.hpp"

#include <algorithm>
#include <cochat/detail/ready_queue.hpp>
#include <map>
#include <utility>
#include <vector>

#include "base/callbacks.hpp"
#include "policy/deadlines.hpp"

namespace cochat::policy {
namespace {

/// What a hop's callbacks keep. They may live longer than the hop.
struct HopNotes {
  explicit HopNotes(std::shared_ptr<MemoryAccount> account) : memory(std::move(account)) {}

  Reservation memory;
  detail::UpstreamClock clock{Clock::now()};
  std::string request_id;
  bool has_told_of_attempt = false;
};

struct Hop {
  /// Returns whether the call must now stay with this hop.
  bool hold(ChatChunk chunk) {
    // What comes before output says little, and a server can send any amount of it.
    constexpr std::size_t max_held = 32;
    attempt.hand_over(chunk);
    if (held.size() == max_held && !attempt.is_committed()) held.pop_back();
    // An error event may have a finish reason, so what follows one tells whether the hop failed.
    is_ending = is_ending || std::ranges::any_of(chunk.choices(), [](const ChoiceDelta& choice) {
                  return choice.finish_reason() != FinishReason::none;
                });
    const bool has_output = std::ranges::any_of(chunk.choices(), &ChoiceDelta::has_output);
    held.push_back(std::move(chunk));
    return attempt.is_committed() && (has_output || !is_ending || held.size() > max_held);
  }

  Balancer::Lease lease;
  std::shared_ptr<HopNotes> notes;
  async_generator<ChatChunk> chunks;
  std::vector<ChatChunk> held{};
  Attempts attempt{0};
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
  RoutedCall(Routing& routing, Errand&& errand, CallOptions&& options, GeneratorControl body)
      : config_(&routing.config),
        errand_(std::move(errand)),
        options_(std::move(options)),
        itinerary_(*routing.balancer, *config_, errand_, options_),
        deadlines_(only_total(options_.timeouts.total), only_total(config_->total_timeout),
                   Clock::now()),
        memory_(options_.on_buffer
                    ? std::make_shared<BufferAccount>(std::exchange(options_.on_buffer, nullptr))
                    : nullptr),
        request_memory_(memory_),
        body_(body),
        ready_(body) {
    request_memory_.resize(errand_.bytes);
    body.expire_at(deadlines_.nearest());
    // No hop has these two of its own: they hold for the whole call.
    options_.timeouts.total.reset();
    options_.stop_token = {};
    if (!errand_.has_batches && !itinerary_.is_passthrough()) options_.max_retries = 0;
    body.on_cancel([this] {
      is_cancelled_ = true;
      for (auto& [id, hop] : hops_) hop.chunks.cancel();
    });
  }
  RoutedCall(const RoutedCall&) = delete;
  RoutedCall& operator=(const RoutedCall&) = delete;
  ~RoutedCall() {
    body_.on_cancel([] {});
  }

  /// Does what can be done without `wait()`. Returns the hop that has won, or null.
  Hop* advance() {
    while (true) {
      check_time();
      if (const std::optional<std::size_t> id = ready_.pop()) {
        if (read(*id)) return &keep_only(*id);
        continue;
      }
      Itinerary::Step step = next_step();
      if (step.retry) call_back(options_.observer.on_retry, *step.retry);
      if (!step.hop) return nullptr;
      start(std::move(*step.hop));
    }
  }
  boost::asio::awaitable<bool> wait() { return ready_.wait(itinerary_.due()); }

  /// Stands in for the timer, which cannot end a call that never has to wait.
  void check_time() const {
    if (is_late()) detail::throw_aborted();
  }

  /// The call's error. It counts against the hops that are running, if it is of a kind that can.
  Error fail(const std::exception_ptr& failure) {
    const bool was_sent = itinerary_.was_sent() || std::ranges::any_of(hops_, [](const auto& each) {
                            return each.second.notes->clock.has_sent();
                          });
    Error error = Error::from(failure);
    // A body that is really cancelled is not resumed, so a cancellation that it sees is a timeout.
    if (error.kind() == ErrorKind::cancelled && is_late()) {
      error = time_out();
    } else {
      for (auto& [id, hop] : hops_) itinerary_.note_failure(hop.lease, error, Clock::now());
    }
    return with_detail(error, &ErrorDetails::was_sent, was_sent);
  }

 private:
  bool is_late() const {
    return deadlines_.nearest() != end_of_time && Clock::now() >= deadlines_.nearest();
  }

  /// Each hop is judged by its own clock. The call is no server's fault if no hop was.
  Error time_out() {
    if (hops_.empty()) return deadlines_.error(detail::UpstreamClock(Clock::time_point::min()));
    std::optional<Error> worst;
    for (auto& [id, hop] : hops_) {
      const Error error = deadlines_.error(hop.notes->clock);
      itinerary_.note_failure(hop.lease, error, Clock::now());
      if (!worst || error.fault() != Fault::process) worst = error;
    }
    if (!errand_.send) return *worst;  // A hop has won.
    const Hop& latest = hops_.rbegin()->second;
    if (has_raced_) name_again(latest.lease.route(), latest.notes->request_id);
    return itinerary_.with_history(*worst);
  }

  AttemptInfo attempt_on(const Balancer::Route& route) const {
    AttemptInfo attempt(config_->upstreams[route.upstream].name);
    attempt.model = route.model;
    return attempt;
  }

  /// Tells observers that the call's answer or error is that of an attempt they have heard of.
  void name_again(const Balancer::Route& route, const std::string& request_id) const {
    AttemptInfo attempt = attempt_on(route);
    attempt.is_new = false;
    attempt.request_id = request_id;
    call_back(options_.observer.on_attempt, attempt);
  }

  Itinerary::Step next_step() {
    const Clock::time_point now = Clock::now();
    try {
      return itinerary_.next(now, deadlines_.time_left(now), random_jitter());
    } catch (const Error& error) {
      const Balancer::Route* blamed = itinerary_.blamed();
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
    auto notes = std::make_shared<HopNotes>(memory_);
    async_generator<ChatChunk> chunks =
        errand_.send(config_->upstreams[route.upstream].client,
                     route.model.empty() ? errand_.model : route.model, options_for(route, notes),
                     itinerary_.is_passthrough());
    if (itinerary_.is_passthrough()) request_memory_.release();
    latest_route_ = &route;
    has_raced_ = has_raced_ || !hops_.empty();
    const std::size_t id = ++hop_count_;
    const auto place =
        hops_.emplace(id, Hop{std::move(lease), std::move(notes), std::move(chunks)});
    ready_.watch(place.first->second.chunks, id);
  }

  CallOptions options_for(const Balancer::Route& route,
                          const std::shared_ptr<HopNotes>& notes) const {
    CallOptions options = options_;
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
                           tell = options_.observer.on_attempt](AttemptInfo attempt) {
      attempt.upstream = first.upstream;
      if (attempt.model.empty()) attempt.model = first.model;
      if (std::exchange(notes->has_told_of_attempt, true)) tell(attempt);
    };
    observer.on_response = [notes, tell = options_.observer.on_response](const ResponseInfo& head) {
      notes->request_id = head.request_id;
      if (tell) tell(head);
    };
    return options;
  }

  /// Takes the result of a hop's pull. Returns whether that hop has won.
  bool read(std::size_t id) {
    Hop& hop = hops_.at(id);
    std::optional<ChatChunk> chunk;
    try {
      chunk = detail::ReadyQueue::take(hop.chunks);
    } catch (...) {
      itinerary_.fail(std::move(hop.lease), Error::from(std::current_exception()), Clock::now());
      hops_.erase(id);
      return false;
    }
    if (!chunk || hop.hold(std::move(*chunk))) return true;
    ready_.watch(hop.chunks, id);
    return false;
  }

  /// An upstream that hangs meets no timeout, since a later hop wins first.
  void note_lost_hedge(Hop& hop) {
    const Clock::time_point now = Clock::now();
    if (!hop.notes->clock.has_run_for(config_->hedge_after.value() / 2, now)) return;
    itinerary_.note_failure(hop.lease, Error(ErrorKind::timeout, "a later attempt won"), now);
  }

  Hop& keep_only(std::size_t id) {
    // The loser's observers hear of its end here, and may cancel this call, which walks `hops_`.
    for (auto& [other, hop] : hops_) {
      if (other == id) continue;
      if (other < id) note_lost_hedge(hop);
      hop.chunks.cancel();
      hop.notes->memory.release();
    }
    std::erase_if(hops_, [id](const auto& each) { return each.first != id; });
    Hop& winner = hops_.at(id);
    winner.lease.note_output();
    deadlines_.note_output();
    errand_.send = nullptr;
    request_memory_.release();
    if (memory_) memory_->catch_up();
    if (has_raced_) name_again(winner.lease.route(), winner.notes->request_id);
    return winner;
  }

  const RouterConfig* config_;
  Errand errand_;  // Its `send` goes when a hop has won.
  CallOptions options_;
  Itinerary itinerary_;
  Deadlines deadlines_;
  std::shared_ptr<BufferAccount> memory_;  // Null if nobody asks.
  Reservation request_memory_;
  GeneratorControl body_;
  detail::ReadyQueue ready_;
  std::map<std::size_t, Hop> hops_;
  std::size_t hop_count_ = 0;
  const Balancer::Route* latest_route_ = nullptr;
  bool has_raced_ = false;
  bool is_cancelled_ = false;
};

}  // namespace

async_generator<ChatChunk> routed_call(std::shared_ptr<Routing> routing, Errand errand,
                                       CallOptions options) {
  const GeneratorControl self = co_await this_generator;
  RoutedCall call(*routing, std::move(errand), std::move(options), self);
  try {
    Hop* winner = nullptr;
    while ((winner = call.advance()) == nullptr) co_await call.wait();
    for (ChatChunk& chunk : winner->held) co_yield std::move(chunk);
    winner->held = std::vector<ChatChunk>();
    COCHAT_FOR_CO_AWAIT(ChatChunk&& chunk, winner->chunks) {
      co_yield std::move(chunk);
      call.check_time();
    }
    winner->lease.note_success();
  } catch (...) {
    throw call.fail(std::current_exception());
  }
}

}  // namespace cochat::policy
