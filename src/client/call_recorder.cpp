#include "client/call_recorder.hpp"

#include <atomic>

#include "base/footprint.hpp"
#include "base/memory.hpp"
#include "values/usage_report.hpp"

namespace cochat::client {

template <class Visit>
void CallRecorder::for_each_observer(Visit visit) const {
  if (of_client_) visit(*of_client_);
  visit(of_call_);
  for (const Observer& observer : added_) visit(observer);
}

template <class Event>
bool CallRecorder::is_heard(Callback<Event> callback) const noexcept {
  bool has_listener = false;
  for_each_observer([&](const Observer& each) { has_listener = has_listener || each.*callback; });
  return has_listener;
}

/// A callback may end the call, by destroying its stream.
template <class Event>
void CallRecorder::tell(Callback<Event> callback, const Event& event) const {
  for_each_observer([&](const Observer& observer) {
    if (!has_ended_ && observer.*callback) (observer.*callback)(event);
  });
}

void CallRecorder::begin(CallStart& start, bool estimates_any_usage) {
  estimates_any_usage_ = estimates_any_usage;
  static std::atomic<std::uint64_t> last_id = 0;
  start.id = end_.id = last_id.fetch_add(1, std::memory_order_relaxed) + 1;
  start.started_at = end_.started_at = std::chrono::system_clock::now();
  start_ = Clock::now();
  for (const Observer* observer : {of_client_.get(), static_cast<const Observer*>(&of_call_)}) {
    if (has_ended_ || observer == nullptr || !observer->on_start) continue;
    observer->on_start(start);
    added_.push_back(std::exchange(start.observer, Observer()));
  }
  if (start.request != nullptr && is_heard(&Observer::on_end))
    estimate_.emplace(values::estimate_input_tokens(*start.request));
}

Observer CallRecorder::backend_observer(const std::shared_ptr<CallRecorder>& self) {
  Observer observer;
  const bool is_end_heard = self->is_heard(&Observer::on_end);
  if (is_end_heard || self->is_heard(&Observer::on_attempt)) {
    observer.on_attempt = [self](const AttemptInfo& attempt) {
      if (attempt.is_new) {
        ++self->end_.attempts;
        self->is_accepted_ = false;
      }
      self->end_.upstream = attempt.upstream;
      self->end_.request_id = attempt.request_id;
      self->tell(&Observer::on_attempt, attempt);
    };
  }
  if (is_end_heard || self->is_heard(&Observer::on_response)) {
    observer.on_response = [self](const ResponseInfo& response) {
      self->end_.request_id = response.request_id;
      self->is_accepted_ = response.status / 100 == 2;
      self->tell(&Observer::on_response, response);
    };
  }
  if (is_end_heard || self->is_heard(&Observer::on_drop)) {
    observer.on_drop = [self](const std::vector<std::string>& names) {
      for (const std::string& name : names) {
        if (std::ranges::count(self->end_.dropped, name) == 0) self->end_.dropped.push_back(name);
      }
      self->tell(&Observer::on_drop, names);
    };
  }
  if (self->is_heard(&Observer::on_wire)) {
    observer.on_wire = [self](WireText wire) {
      wire.call_id = self->end_.id;
      self->tell(&Observer::on_wire, wire);
    };
  }
  if (self->is_heard(&Observer::on_retry)) {
    observer.on_retry = [self](const RetryInfo& retry) { self->tell(&Observer::on_retry, retry); };
  }
  if (self->is_heard(&Observer::on_adapt)) {
    observer.on_adapt = [self](const AdaptInfo& adapt) { self->tell(&Observer::on_adapt, adapt); };
  }
  return observer;
}

void CallRecorder::see(const ChatChunk& chunk) {
  note_members(has_output_, end_.id);
  if (!has_begun()) return follow_output(chunk);
  // Until there is output, a chunk may be of an attempt that another will replace.
  if (!has_output_) {
    if (!chunk.model().empty()) end_.model = chunk.model();
    if (!chunk.id().empty()) end_.answer_id = chunk.id();
    if (chunk.has_output()) end_.first_token = Clock::now() - start_;
  }
  if (const FinishReason& reason = chunk.finish_reason()) end_.finish_reason = reason;
  follow_output(chunk);
}

void CallRecorder::see(const ChatCompletion& completion) {
  if (has_begun()) {
    end_.model = completion.model;
    end_.answer_id = completion.id;
    end_.finish_reason = completion.finish_reason();
  }
  for (const ChatChunk& chunk : completion.to_chunks()) follow_output(chunk);
}

void CallRecorder::see(const Embeddings& embeddings) {
  end_.model = embeddings.model;
  values::add_usage(end_.usage, embeddings.usage);
  if (embeddings.usage) tell(&Observer::on_usage, *end_.usage);
}

void CallRecorder::follow_output(const ChatChunk& chunk) {
  if (estimate_) estimate_->see(chunk);
  if (!has_output_ && chunk.has_output()) {
    has_output_ = true;
    tell(&Observer::on_first_output, chunk);
  }
  if (!values::take_report(end_.usage, chunk.usage())) return;
  tell(&Observer::on_usage, *end_.usage);
  // No limit counts these, and a server can name new ones in every event.
  if (weight_of(end_.usage->extra) > 16384) end_.usage->extra = boost::json::object();
}

void CallRecorder::fail(const Error& error) {
  if (error.kind() == ErrorKind::cancelled) return abandon();
  end_.outcome = Outcome::failed;
  end_.error = error;
  // An error's is redacted, and may come from the body.
  const std::string& request_id = error.details().request_id;
  if (has_begun() && !request_id.empty()) end_.request_id = request_id;
}

bool CallRecorder::may_be_billed() const noexcept {
  if (has_output_ || !is_accepted_) return has_output_;
  return values::may_hide_output(end_.error ? end_.error->kind() : ErrorKind::cancelled);
}

bool CallRecorder::needs_estimate() const noexcept {
  if (end_.outcome != Outcome::finished) return may_be_billed();
  const std::optional<Usage>& usage = end_.usage;
  // Some servers write zero for what they do not know.
  return estimates_any_usage_ && (!usage || usage->prompt_tokens.value_or(0) == 0 ||
                                  (has_output_ && usage->output_tokens().value_or(0) == 0));
}

void CallRecorder::report_end() {
  if (std::exchange(has_ended_, true)) return;
  if (estimate_ && needs_estimate()) end_.usage = estimate_->complete(end_.usage);
  if (has_begun()) end_.duration = Clock::now() - start_;
  for_each_observer([this](const Observer& observer) {
    if (observer.on_end) observer.on_end(end_);
  });
}

}  // namespace cochat::client
