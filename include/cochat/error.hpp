#pragma once

#include <boost/system/error_code.hpp>
#include <boost/system/system_error.hpp>
#include <chrono>
#include <cstdint>
#include <exception>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace cochat {

/// What went wrong, in terms that a caller can act on. Later releases may add values.
enum class ErrorKind {
  authentication = 1,  ///< 401: the key is missing or wrong.
  permission,          ///< 403: the key may not do this.
  not_found,           ///< 404: no such model, deployment or path.
  context_length,      ///< The prompt does not fit the model.
  content_filter,      ///< The provider's policy refused the request.
  invalid_request,     ///< Any other 4xx, or something that cochat refused before sending.
  rate_limit,          ///< 429: too fast.
  quota,               ///< No credit left.
  server,              ///< 5xx, or an error inside the stream.
  connection,          ///< Resolving, connecting, the proxy or the socket failed.
  tls,                 ///< The handshake failed, or the certificate was refused.
  timeout,             ///< A timeout passed. `ErrorDetails::timeout` says which.
  truncated,           ///< The reply ended before the answer was complete.
  malformed,           ///< The reply is not an answer in the client's dialect.
  limit,               ///< The reply passed one of the `Limits`.
  cancelled,           ///< It was cancelled. `code()` is `asio::error::operation_aborted`.
  budget,              ///< A `Budget` is spent, or cannot price the call. Nothing was sent.
};

/// The enumerator's name, such as "rate_limit".
std::string_view to_string(ErrorKind kind) noexcept;
/// Writes the enumerator's name.
std::ostream& operator<<(std::ostream& out, ErrorKind kind);
/// Makes `ErrorKind` an error condition.
boost::system::error_condition make_error_condition(ErrorKind kind) noexcept;

/// Whose fault an error is, which decides what it says about the health of a server.
enum class Fault {
  /// This process's: it lacks descriptors or memory, held the call in a queue, cancelled it, or
  /// threw in a callback.
  process,
  /// The request's: the server refused it, the model botched it, or it set itself a shorter timeout
  /// than the client's.
  request,
  account,   ///< The account's: a wrong key, no credit, or too many calls.
  upstream,  ///< The server's: it cannot be reached, or it answers 502, 503 or 504.
  /// Either the server's or the request's: any other 5xx, a lost connection, or a reply that is
  /// late, cut off or malformed.
  uncertain,
};

/// The enumerator's name, such as "upstream".
std::string_view to_string(Fault fault) noexcept;

/// Names a member of `Timeouts`.
enum class TimeoutKind {
  connect,      ///< `Timeouts::connect`.
  first_token,  ///< `Timeouts::first_token`.
  idle,         ///< `Timeouts::idle`.
  total,        ///< `Timeouts::total`.
};

struct ErrorDetails;

/// The exception for every failure of a call. Copies are cheap. Bearer tokens, URL passwords and
/// well-known key shapes in its texts are replaced with `[REDACTED]`.
class Error : public boost::system::system_error {
 public:
  /// Makes an error. Its `code()` always compares equal to `kind`, and also to `details.cause` if
  /// there is one.
  Error(ErrorKind kind, std::string_view message, ErrorDetails details);
  /// Makes an error with no details.
  Error(ErrorKind kind, std::string_view message);

  /// The `Error` in `failure`, which must not be null. Asio's `operation_aborted` becomes
  /// `cancelled`, and its `multiple_exceptions` the first of them. Any other exception becomes
  /// `server` with its `what()` and `is_local`.
  static Error from(const std::exception_ptr& failure);

  /// What went wrong.
  ErrorKind kind() const noexcept;
  /// One line that names the cause. It may quote the server: see `printable()`.
  const char* what() const noexcept override;
  /// The HTTP status, or 0.
  int status() const noexcept;
  /// Whether sending the same request again may help.
  bool retryable() const noexcept;
  /// Whose fault it is.
  Fault fault() const noexcept;
  /// Whether any of the call's requests went out, so that the provider may count it.
  bool was_sent() const noexcept;
  /// Everything else that is known.
  const ErrorDetails& details() const noexcept;

 private:
  struct Data;
  std::shared_ptr<const Data> data_;
};

/// Why one route of a `Router` gave no answer.
struct RouteFailure {
  /// Sets the members of the same names.
  RouteFailure(std::string route, Error error) : route(std::move(route)), error(std::move(error)) {}

  std::string route;  ///< The upstream's name, and in parentheses the model if the route names one.
  Error error;        ///< Its latest failure, or why it was not tried.
};

/// What an `Error` may know besides its kind and message.
struct ErrorDetails {
  ErrorDetails() = default;

  boost::system::error_code cause;  ///< The socket, TLS or parser error underneath, if any.
  int status = 0;                   ///< The HTTP status, or the one named inside a stream; else 0.
  std::string provider_type;        ///< The provider's `error.type`.
  std::string provider_code;        ///< The provider's `error.code`.
  std::string param;                ///< The request member that the provider objected to.
  std::string request_id;           ///< The id to quote to the provider's support.
  /// The first 16 KiB of the body or event in which the server reported the error, or empty.
  std::string body;
  /// Which timeout passed. It is unset for one that a server reports.
  std::optional<TimeoutKind> timeout;
  /// If a `Router` gave up or timed out, how each of its routes had failed.
  std::vector<RouteFailure> routes;

  std::optional<std::chrono::milliseconds> retry_after;  ///< How long the server asked to wait.
  /// Whether a retry may help. If it is unset, the kind and status decide.
  std::optional<bool> retryable;
  /// Whose fault it is. If it is unset, the kind and status decide.
  std::optional<Fault> fault;
  /// Whether any of the call's requests went out. If it is unset, the kind and status decide.
  std::optional<bool> was_sent;
  /// If it is not 0, errors with the same number have one cause, such as the loss of a connection
  /// that their calls shared. They count as one failure of the server.
  std::uint64_t incident = 0;
  /// Whether this program's own code threw it, as a callback may. Such an error is the process's
  /// fault and is not retryable.
  bool is_local = false;
  /// Whether `complete()` failed after a server tool had begun. Asking again would run that tool
  /// again, so a `Router` tries no other route.
  bool follows_server_tool = false;
};

/// Writes "kind: message" on one line that is safe for a terminal or a log.
std::ostream& operator<<(std::ostream& out, const Error& error);

}  // namespace cochat

template <>
struct boost::system::is_error_condition_enum<cochat::ErrorKind> : std::true_type {};
