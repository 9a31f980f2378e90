#include <map>
#include <stop_token>

#include "async/task_group.hpp"
#include "async/wait_for.hpp"
#include "base/errors.hpp"
#include "base/headers.hpp"
#include "mcp/channels/channel.hpp"
#include "mcp/protocol/http_body.hpp"
#include "transport/http_client.hpp"

namespace cochat::mcp {
namespace {

using namespace std::chrono_literals;

/// What all sessions with one server share.
struct Endpoint {
  explicit Endpoint(const Context& context)
      : url(transport::parse_url(context.config.url, "the url")),
        proxies(context.options->proxy),
        proxy(proxies.proxy_for(url)),
        http(context.executor,
             {context.options->tls, PoolConfig(), nullptr, Limits().header_bytes,
              context.options->http2, "its url"},
             proxies, url) {
    set_header(headers, "User-Agent", transport::user_agent);
    set_header(headers, "Accept-Encoding", "identity");
    set_header(headers, "Authorization", url.basic_credentials());
    for (const auto& [name, value] : context.config.headers) set_header(headers, name, value);
  }

  const transport::Url url;
  const transport::ProxyRules proxies;
  const std::optional<transport::Url> proxy;
  Headers headers;
  transport::HttpClient http;
};

/// One message and what comes back for it, which may take several HTTP requests.
class Transfer final : public transport::Progress {
 public:
  static constexpr std::chrono::seconds connect_timeout{10};

  Transfer(GeneratorControl generator, RequestId id, Clock::time_point deadline = end_of_time)
      : id(id), generator_(generator), deadline_(deadline) {}

  Clock::time_point begin_connecting() override {
    const Clock::time_point due = std::min(deadline_, Clock::now() + connect_timeout);
    generator_.expire_at(due);
    return due;
  }

  void begin_request() override {
    may_have_run = true;
    generator_.expire_at(deadline_);
  }

  /// Waits before the next HTTP request, whatever deadline the last one has left.
  asio::awaitable<void> rest(std::chrono::milliseconds delay) {
    generator_.expire_at(deadline_);
    return async::wait_for(delay);
  }

  const RequestId id;
  bool may_have_run = false;
  bool is_streaming = false;  ///< Whether the latest HTTP request got an event stream.
  bool is_answered = false;
  wire::SseCursor cursor;

 private:
  GeneratorControl generator_;
  Clock::time_point deadline_;
};

/// Only a stream that the network cut, or that the server ended early, can go on.
bool is_break(const Error& error) {
  return error.kind() == ErrorKind::connection || error.kind() == ErrorKind::truncated;
}

class HttpChannel final : public Channel, public std::enable_shared_from_this<HttpChannel> {
  using Task = async::TaskGroup::Task;
  using Self = std::shared_ptr<HttpChannel>;

 public:
  HttpChannel(std::shared_ptr<const Context> context, std::shared_ptr<Endpoint> endpoint,
              Inbox& inbox, std::shared_ptr<void> receipt)
      : context_(std::move(context)),
        endpoint_(std::move(endpoint)),
        receipt_(std::move(receipt)),
        inbox_(&inbox),
        streams_(context_->serial.executor),
        notifications_(context_->serial.executor) {}

  bool is_open() override { return inbox_ != nullptr && !has_expired_; }

  void send(Outgoing message) override {
    // A server that floods cochat with requests gets no more connections than this for the answers.
    constexpr std::size_t max_notifications = 256;
    const RequestId id = message.id;
    if (message.kind != Outgoing::notification) {
      spawn_stream(id, ask(shared_from_this(), std::move(message)));
    } else if (notifications_.size() < max_notifications) {
      notifications_.spawn(notify(shared_from_this(), std::move(message)));
    }
  }

  bool withdraw(RequestId id) override {
    if (auto found = stops_.extract(id)) found.mapped().request_stop();
    return true;
  }

  void set_version(std::string_view version) override { version_ = version; }
  void listen() override { spawn_stream(0, follow(shared_from_this())); }

  void close() override {
    inbox_ = nullptr;
    while (!stops_.empty()) withdraw(stops_.begin()->first);
    streams_.spawn(end_session(shared_from_this()));
  }

 private:
  void spawn_stream(RequestId id, Task task) {
    task.cancel_on(stops_[id].get_token());
    streams_.spawn(std::move(task));
  }

  static Task ask(Self self, Outgoing message) {
    Transfer transfer(co_await this_generator, message.id);
    std::optional<Error> failure = co_await self->post(transfer, message);
    // A session's stream is resumed for as long as the server takes it up again.
    for (int misses = 0; failure && is_break(*failure) && misses < 3;) {
      if (self->version_.empty() || transfer.cursor.last_id.empty()) break;
      co_await transfer.rest(std::max(transfer.cursor.retry.value_or(1s), 10ms));
      failure = co_await self->get(transfer);
      misses = transfer.is_streaming ? 0 : misses + 1;
    }
    self->stops_.erase(message.id);
    if (failure) self->report(transfer, failure);
  }

  static Task notify(Self self, Outgoing message) {
    Transfer transfer(co_await this_generator, message.id,
                      after(Clock::now(), self->context_->options->start_timeout));
    const std::optional<Error> failure = co_await self->post(transfer, message);
    self->report(transfer, failure);
  }

  /// The stream on which a server speaks first. A server need not have one.
  static Task follow(Self self) {
    Transfer transfer(co_await this_generator, 0);
    bool has_worked = false;
    for (std::chrono::milliseconds backoff = 1s;;
         backoff = std::min<std::chrono::milliseconds>(2 * backoff, 60s)) {
      const Clock::time_point start = Clock::now();
      const std::optional<Error> failure = co_await self->get(transfer);
      has_worked |= transfer.is_streaming;
      if (!failure ||
          !(transfer.is_streaming || is_break(*failure) || (has_worked && failure->retryable())))
        co_return;
      if (Clock::now() - start > backoff) backoff = 1s;
      const auto asked = transfer.is_streaming ? transfer.cursor.retry : std::nullopt;
      co_await transfer.rest(std::max(asked.value_or(backoff), 100ms));
      if (self->inbox_ != nullptr && transfer.is_streaming) self->inbox_->on_gap();
    }
  }

  static Task end_session(Self self) {
    const std::shared_ptr<void> receipt = std::move(self->receipt_);
    const std::chrono::milliseconds timeout = self->context_->options->exit_timeout;
    const Clock::time_point deadline = after(Clock::now(), timeout);
    // The last of them may cancel a call.
    while (self->notifications_.size() > 0 && Clock::now() < deadline)
      co_await self->notifications_.wait(deadline);
    self->notifications_.cancel();
    if (self->session_id_.empty() || self->has_expired_) co_return;
    Transfer transfer(co_await this_generator, 0, after(Clock::now(), timeout));
    transport::Target target = self->target_with(Headers());
    target.is_delete = true;
    co_await self->endpoint_->http.send(target, "", transfer);
  }

  transport::Target target_with(const Headers& more) const {
    Headers headers = endpoint_->headers;
    if (!version_.empty()) set_header(headers, "MCP-Protocol-Version", version_);
    if (!session_id_.empty()) set_header(headers, "Mcp-Session-Id", session_id_);
    for (const auto& [name, value] : more) set_header(headers, name, value);
    return {endpoint_->url, std::move(headers), endpoint_->proxy};
  }

  asio::awaitable<std::optional<Error>> post(Transfer& transfer, Outgoing& message) {
    message.headers.emplace_back("Accept", "application/json, text/event-stream");
    message.headers.emplace_back("Content-Type", "application/json");
    return exchange(transfer, std::move(message.headers), &message);
  }

  asio::awaitable<std::optional<Error>> get(Transfer& transfer) {
    return exchange(transfer,
                    {{"Accept", "text/event-stream"}, {"Last-Event-ID", transfer.cursor.last_id}},
                    nullptr);
  }

  /// One HTTP request. Gives its failure, or none once the message is answered or delivered.
  asio::awaitable<std::optional<Error>> exchange(Transfer& transfer, Headers headers,
                                                 const Outgoing* message) try {
    transfer.is_streaming = false;
    transport::Target target = target_with(headers);
    target.is_repeatable = message == nullptr || message->kind != Outgoing::call;
    const std::string_view text = message != nullptr ? std::string_view(message->text) : "";
    const std::unique_ptr<transport::Response> response =
        co_await endpoint_->http.send(target, text, transfer);
    const bool is_success = response->status() / 100 == 2;
    if (is_success && message != nullptr) {
      // Only the handshake has neither a version nor a header that names one.
      if (version_.empty() && !find_header(headers, "MCP-Protocol-Version"))
        session_id_ = find_header(response->headers(), "Mcp-Session-Id").value_or("");
      transfer.is_answered = message->kind == Outgoing::notification;
    }
    HttpBody body(response->status(), response->headers(), context_->options->message_bytes,
                  transfer.cursor);
    transfer.is_streaming = body.is_stream();
    while (!transfer.is_answered && !response->has_ended()) {
      const std::string_view piece = response->next_piece();
      if (piece.empty() && !response->has_ended()) co_await response->async_wait();
      body.add(piece, response->has_ended(),
               [&](std::string_view json) { deliver(json, transfer); });
      if (body.is_full()) break;
    }
    if (!is_success) co_return refusal(body, transfer, message != nullptr);
    if (!transfer.is_answered) co_return response->failure().value_or(body.lack_of_reply());
    response->discard(context_->executor);
    co_return std::nullopt;
  } catch (...) {
    const Error error = Error::from(std::current_exception());
    // A task that is really cancelled is not resumed.
    if (error.kind() != ErrorKind::cancelled) co_return error;
    co_return Error(ErrorKind::connection,
                    endpoint_->url.host_and_port() + " did not answer in time");
  }

  void deliver(std::string_view json, Transfer& transfer) {
    context_->trace(false, json);
    for (Incoming& message : parse_messages(json)) {
      // An error with no id, in the reply to a request, is that request's.
      if (message.is_response() && message.id.is_null()) message.id = transfer.id;
      if (transfer.id != 0 && message.is_response() && request_id_of(&message.id) == transfer.id) {
        transfer.is_answered = true;
        stops_.erase(transfer.id);
      }
      if (inbox_ != nullptr) inbox_->on_message(std::move(message), transfer.id);
    }
  }

  Error refusal(const HttpBody& body, Transfer& transfer, bool is_post) {
    context_->trace(false, body.text());
    const Error error = body.refusal();
    if (!is_post) return error;
    // The protocol says 404, but the official servers and those that copy them say this with 400.
    const bool is_expiry =
        !session_id_.empty() &&
        (error.status() == 404 ||
         (error.status() == 400 && contains_in_any_case(error.what(), "no valid session id")));
    has_expired_ |= is_expiry;
    // An error of JSON-RPC may come from a tool that has run.
    if (is_expiry || (error.status() / 100 == 4 && !code_of(error))) transfer.may_have_run = false;
    return error;
  }

  void report(const Transfer& transfer, std::optional<Error> failure) {
    if (failure) failure = with_detail(*failure, &ErrorDetails::was_sent, transfer.may_have_run);
    if (inbox_ != nullptr) inbox_->on_done(transfer.id, std::move(failure));
  }

  std::shared_ptr<const Context> context_;
  std::shared_ptr<Endpoint> endpoint_;
  std::shared_ptr<void> receipt_;
  Inbox* inbox_;         // Null once it is closed.
  std::string version_;  // Empty in the modern era.
  std::string session_id_;
  bool has_expired_ = false;
  std::map<RequestId, std::stop_source> stops_;
  async::TaskGroup streams_;
  async::TaskGroup notifications_;
};

}  // namespace

OpenChannel http_opener(std::shared_ptr<const Context> context) {
  auto endpoint = std::make_shared<Endpoint>(*context);
  return [context = std::move(context), endpoint = std::move(endpoint)](
             Inbox& inbox, std::shared_ptr<void> receipt) {
    return std::make_shared<HttpChannel>(context, endpoint, inbox, std::move(receipt));
  };
}

}  // namespace cochat::mcp
