#pragma once

#include <cochat/headers.hpp>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "mcp/context.hpp"
#include "mcp/protocol/message.hpp"

namespace cochat::mcp {

/// A message on its way to a server.
struct Outgoing {
  enum Kind {
    request,       ///< It may be sent twice.
    call,          ///< A request that must not.
    notification,  ///< Or a response. Nothing answers it.
  };

  Outgoing(Kind kind, RequestId id, std::string text) : kind(kind), id(id), text(std::move(text)) {}

  Kind kind;
  RequestId id;  ///< A notification has one too, which is not in its text.
  std::string text;
  Headers headers;
};

/// What a channel tells its session. The errors say by `was_sent()` whether a request may have run.
class Inbox {
 public:
  /// `stream` is the request in whose reply the message came, or 0.
  virtual void on_message(Incoming message, RequestId stream) = 0;
  /// A notification is delivered, or with an `error` a message has failed.
  virtual void on_done(RequestId id, std::optional<Error> error) = 0;
  /// No more replies will come.
  virtual void on_end(const Error& error) = 0;
  /// Notifications may have been missed.
  virtual void on_gap() = 0;
  virtual bool is_waiting() const = 0;

 protected:
  ~Inbox() = default;
};

/// The way to one process, or to one session of an HTTP server. Use it under the context's lock.
class Channel {
 public:
  virtual ~Channel() = default;

  /// Whether new messages can go this way.
  virtual bool is_open() = 0;
  virtual void send(Outgoing message) = 0;
  /// Gives up on a message. Returns whether it may have arrived.
  virtual bool withdraw(RequestId id) = 0;
  /// Says which version a handshake has agreed on.
  virtual void set_version(std::string_view /*version*/) {}
  /// Lets the server speak first, once the handshake is complete.
  virtual void listen() {}
  /// A clause for an error that quotes what a child has last printed, or empty.
  virtual std::string last_words() const { return ""; }
  /// The inbox hears nothing more. The channel lives on until its process or session has ended.
  virtual void close() = 0;
};

/// Opens a channel, which holds `receipt` until it has ended. Throws if a process cannot start.
using OpenChannel =
    std::function<std::shared_ptr<Channel>(Inbox& inbox, std::shared_ptr<void> receipt)>;

OpenChannel stdio_opener(std::shared_ptr<const Context> context);
/// Throws an `Error` of kind `invalid_request` for a setting that cannot be used.
OpenChannel http_opener(std::shared_ptr<const Context> context);

}  // namespace cochat::mcp
