#include "mcp/session.hpp"

#include <boost/asio/this_coro.hpp>
#include <ranges>

#include "base/errors.hpp"
#include "base/json_access.hpp"
#include "base/json_writer.hpp"
#include "mcp/forms.hpp"
#include "mcp/protocol/result.hpp"

namespace cochat::mcp {
namespace {

Incoming outcome(std::optional<Error> error) {
  Incoming response;
  response.error = std::move(error);
  return response;
}

}  // namespace

Session::Pending::Pending(Session& session, const asio::any_io_executor& executor,
                          const ToolContext* call)
    : session(&session), call(call), wakeup(std::make_shared<async::Wakeup>(executor)) {
  const auto guard = session.context_->lock();
  if (session.ending_) throw with_detail(*session.ending_, &ErrorDetails::was_sent, false);
  id = ++session.last_id_;
  session.pending_.emplace(id, this);
}

Session::Pending::~Pending() {
  const auto guard = session->context_->lock();
  session->pending_.erase(id);
  for (Incoming& form : forms) {
    // If this call has its response, the form was another's.
    response ? session->hand_out_form(std::move(form), 0)
             : session->notify(result_text(form.id, FormAnswer().to_json()));
  }
  session->abandon(*this);
}

Session::Session(std::shared_ptr<const Context> context, const OpenChannel& open,
                 std::shared_ptr<void> receipt)
    : context_(std::move(context)) {
  const auto guard = context_->lock();
  channel_ = open(*this, std::move(receipt));
}

Session::~Session() {
  const auto guard = context_->lock();
  if (channel_) std::exchange(channel_, nullptr)->close();
}

asio::awaitable<Incoming> Session::ask(const Request& request, Clock::time_point deadline,
                                       const ToolContext* call) {
  Pending pending(*this, co_await asio::this_coro::executor, call);
  send_request(request, pending.id);
  co_return co_await wait(pending, deadline);
}

asio::awaitable<Incoming> Session::wait(Pending& pending, Clock::time_point deadline) {
  while (true) {
    std::exception_ptr cancellation;
    bool is_late = false;
    try {
      is_late = !co_await pending.wakeup->wait(deadline);
    } catch (const boost::system::system_error&) {
      cancellation = std::current_exception();
    }
    {
      const auto guard = context_->lock();
      // A result that has come is kept, since the call has run.
      if (pending.response && !pending.response->error) co_return std::move(*pending.response);
      if (cancellation) std::rethrow_exception(cancellation);
      if (pending.response) throw Error(*pending.response->error);
      if (is_late)
        throw Error(ErrorKind::timeout, "it did not answer in time" + channel_->last_words());
      if (pending.forms.empty()) continue;
    }
    co_await answer_first_form(pending);
  }
}

asio::awaitable<void> Session::answer_first_form(Pending& pending) {
  std::vector<std::shared_ptr<void>> pauses;
  json::object params;
  {
    const auto guard = context_->lock();
    params = pending.forms.front().body;
    // Nothing need say which call a form is for, so all of them wait.
    for (const auto& [id, other] : pending_) {
      if (other->call != nullptr) pauses.push_back(other->call->pause_timeouts());
    }
  }
  const json::object answer = co_await fill_in_form(*context_, std::move(params));
  const auto guard = context_->lock();
  notify(result_text(pending.forms.front().id, answer));
  pending.forms.pop_front();
  pending.wakeup->notify();
}

asio::awaitable<void> Session::begin_legacy(std::string version, Clock::time_point deadline) {
  Pending delivery(*this, co_await asio::this_coro::executor, nullptr);
  {
    const auto guard = context_->lock();
    if (channel_) channel_->set_version(version);
    send(Outgoing(Outgoing::notification, delivery.id,
                  notification_text("notifications/initialized")));
  }
  co_await wait(delivery, deadline);
  const auto guard = context_->lock();
  era_ = Era::legacy;
  if (channel_) channel_->listen();
}

void Session::begin_modern(bool tells_of_changes) {
  const auto guard = context_->lock();
  era_ = Era::modern;
  tells_of_changes_ = tells_of_changes;
}

Session::Era Session::era() const {
  const auto guard = context_->lock();
  return era_;
}

bool Session::is_open() {
  const auto guard = context_->lock();
  const std::shared_ptr<Channel> channel = channel_;  // Looking may close it.
  return channel && channel->is_open();
}

void Session::close(const Error& why) {
  const auto guard = context_->lock();
  if (!channel_) return;
  for (const auto& [id, pending] : pending_) {
    if (pending->response) continue;
    const bool was_sent = abandon(*pending);
    settle(id, outcome(with_detail(why, &ErrorDetails::was_sent, was_sent)));
  }
  ending_ = why;
  std::exchange(channel_, nullptr)->close();
}

void Session::warn_of_silence() const {
  const auto guard = context_->lock();
  const auto seconds = std::chrono::ceil<std::chrono::seconds>(context_->options->start_timeout);
  if (channel_)
    context_->warn("it has not answered yet, and has " + std::to_string(seconds.count()) +
                   " s to start" + channel_->last_words());
}

void Session::subscribe() {
  const auto guard = context_->lock();
  if (!tells_of_changes_ || subscription_ != 0) return;
  Request request("subscriptions/listen");
  request.params["notifications"].emplace_object()["toolsListChanged"] = true;
  subscription_ = ++last_id_;
  send_request(request, subscription_);
}

bool Session::needs_polling() const {
  const auto guard = context_->lock();
  return era_ == Era::modern && !is_subscribed_;
}

bool Session::take_change() {
  const auto guard = context_->lock();
  return std::exchange(has_changed_, false);
}

void Session::send_request(const Request& request, RequestId id) {
  const bool is_modern = era() == Era::modern || request.method == "server/discover";
  Outgoing message(request.tool.empty() ? Outgoing::request : Outgoing::call, id,
                   request_text(request, id, is_modern, context_->options->on_form != nullptr));
  if (is_modern && !context_->config.url.empty()) message.headers = modern_headers(request);
  const auto guard = context_->lock();
  send(std::move(message));
}

void Session::send(Outgoing message) {
  if (!channel_) return;
  context_->trace(true, message.text);
  channel_->send(std::move(message));
}

void Session::notify(std::string text) {
  send(Outgoing(Outgoing::notification, ++last_id_, std::move(text)));
}

bool Session::abandon(const Pending& pending) {
  if (!channel_ || !channel_->withdraw(pending.id)) return false;
  // A handshake is never cancelled, and over HTTP the modern era only closes the stream.
  const bool is_told = era_ == Era::legacy || (era_ == Era::modern && context_->config.url.empty());
  if (is_told && !pending.response) {
    json::object params;
    params["requestId"] = pending.id;
    notify(notification_text("notifications/cancelled", params));
  }
  return true;
}

void Session::on_message(Incoming message, RequestId stream) {
  if (message.is_response()) {
    const RequestId id = request_id_of(&message.id);
    settle(id, std::move(message));
  } else if (message.id.is_null()) {
    take_notification(message);
  } else {
    answer_request(std::move(message), stream);
  }
}

void Session::on_done(RequestId id, std::optional<Error> error) {
  settle(id, outcome(std::move(error)));
}

void Session::on_end(const Error& error) {
  if (era_ != Era::unknown && pending_.empty()) context_->warn(error.what());
  close(error);
}

void Session::settle(RequestId id, Incoming response) {
  if (id != 0 && id == subscription_) {
    has_changed_ |= std::exchange(is_subscribed_, false);
    subscription_ = 0;
    if (response.error && code_of(*response.error)) tells_of_changes_ = false;
  }
  const auto found = pending_.find(id);
  if (found == pending_.end() || found->second->response) return;
  if (response.error && code_of(*response.error) == header_mismatch) has_changed_ = true;
  found->second->response = std::move(response);
  found->second->wakeup->notify();
}

void Session::answer_request(Incoming request, RequestId stream) {
  // An answer repeats the id, and may have to wait in memory.
  if (request.id.is_structured() || text_of(&request.id).size() > 1000) return;
  if (request.method == "ping") {
    notify(result_text(request.id, {}));
  } else if (is_fillable(*context_, request.method, request.body)) {
    hand_out_form(std::move(request), stream);
  } else {
    notify(error_text(request.id, method_not_found, "Method not found"));
  }
}

/// To the call in whose stream it came, or else to the newest.
void Session::hand_out_form(Incoming form, RequestId stream) {
  constexpr std::size_t max_forms = 64;
  Pending* taker = nullptr;
  for (const auto& [id, pending] : pending_) {
    if (pending->call != nullptr && !pending->response && (stream == 0 || stream == id))
      taker = pending;
  }
  if (taker == nullptr || taker->forms.size() >= max_forms ||
      form.bytes > context_->options->message_bytes / max_forms)
    return notify(result_text(form.id, FormAnswer().to_json()));
  taker->forms.push_back(std::move(form));
  taker->wakeup->notify();
}

void Session::take_notification(const Incoming& notification) {
  const json::object& params = notification.body;
  if (notification.method == "notifications/progress") {
    const auto found = pending_.find(request_id_of(member(params, "progressToken")));
    if (found != pending_.end() && found->second->call != nullptr)
      found->second->call->report(progress_text(params));
  } else if (notification.method == "notifications/tools/list_changed") {
    has_changed_ = true;
  } else if (notification.method == "notifications/subscriptions/acknowledged") {
    is_subscribed_ = is_true(member(member(params, "notifications"), "toolsListChanged"));
  } else if (notification.method == "notifications/cancelled") {
    if (request_id_of(member(params, "requestId")) == subscription_)
      settle(subscription_, Incoming());
  } else if (const json::value* data = member(params, "data");
             data && notification.method == "notifications/message") {
    std::string line(text_of(data));
    if (!data->is_string()) append_json_value(line, *data);
    context_->log(line);
  }
}

}  // namespace cochat::mcp
