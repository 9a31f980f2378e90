#pragma once

#include <boost/asio/awaitable.hpp>
#include <cochat/tool_context.hpp>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "async/wakeup.hpp"
#include "mcp/channels/channel.hpp"
#include "mcp/protocol/request.hpp"

namespace cochat::mcp {

/// One process or HTTP session of a server: it pairs requests with responses, and answers what the
/// server asks. Thread-safe. Its errors do not name the server, and say by `was_sent()` whether a
/// request may have run.
class Session final : Inbox {
 public:
  enum class Era { unknown, legacy, modern };

  /// Throws if a process cannot start.
  Session(std::shared_ptr<const Context> context, const OpenChannel& open,
          std::shared_ptr<void> receipt);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  /// Gives a response that has no error. If it is cancelled or `deadline` passes, the server is
  /// told. `call` gets the progress, and its coroutine answers forms.
  asio::awaitable<Incoming> ask(const Request& request, Clock::time_point deadline,
                                const ToolContext* call = nullptr);

  /// Completes the handshake.
  asio::awaitable<void> begin_legacy(std::string version, Clock::time_point deadline);
  void begin_modern(bool tells_of_changes);
  Era era() const;
  /// Tells a person why they wait, as for a download or a login.
  void warn_of_silence() const;

  /// Whether new requests can go this way.
  bool is_open();
  /// Fails all requests with `why`, and ends the process or the HTTP session.
  void close(const Error& why);

  /// Asks a modern server to tell of changes to its tools, unless it has been asked.
  void subscribe();
  /// Whether a change to the tools may go untold, so that their list expires.
  bool needs_polling() const;
  /// Whether the tools may have changed since the last time that this was called.
  bool take_change();

 private:
  /// A message whose sender waits. It is in `pending_` for as long as it lives.
  struct Pending {
    Pending(Session& session, const asio::any_io_executor& executor, const ToolContext* call);
    Pending(const Pending&) = delete;
    Pending& operator=(const Pending&) = delete;
    ~Pending();

    Session* session;
    RequestId id;
    const ToolContext* call;
    std::shared_ptr<async::Wakeup> wakeup;
    std::optional<Incoming> response;
    std::deque<Incoming> forms;
  };

  asio::awaitable<Incoming> wait(Pending& pending, Clock::time_point deadline);
  asio::awaitable<void> answer_first_form(Pending& pending);
  void send_request(const Request& request, RequestId id);
  void send(Outgoing message);
  void notify(std::string text);
  /// Returns whether the message may have arrived.
  bool abandon(const Pending& pending);
  void answer_request(Incoming request, RequestId stream);
  void hand_out_form(Incoming form, RequestId stream);
  void take_notification(const Incoming& notification);
  void settle(RequestId id, Incoming response);

  void on_message(Incoming message, RequestId stream) override;
  void on_done(RequestId id, std::optional<Error> error) override;
  void on_end(const Error& error) override;
  void on_gap() override { has_changed_ = true; }
  bool is_waiting() const override { return !pending_.empty(); }

  std::shared_ptr<const Context> context_;
  std::shared_ptr<Channel> channel_;  // Null once it is closed.
  std::optional<Error> ending_;
  Era era_ = Era::unknown;
  RequestId last_id_ = 0;
  std::map<RequestId, Pending*> pending_;

  bool tells_of_changes_ = false;
  RequestId subscription_ = 0;
  bool is_subscribed_ = false;
  bool has_changed_ = true;
};

}  // namespace cochat::mcp
