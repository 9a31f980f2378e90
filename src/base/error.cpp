#include <array>
#include <boost/asio/error.hpp>
#include <boost/asio/multiple_exceptions.hpp>
#include <boost/assert/source_location.hpp>
#include <cochat/error.hpp>
#include <cochat/text.hpp>
#include <ostream>
#include <utility>

#include "base/redaction.hpp"
#include "base/text.hpp"

namespace cochat {
namespace {

/// A cause such as "end of file" can stand behind errors of several kinds. A code's location is no
/// part of its value, so one of these there tells the kind, and the code still equals its cause.
const std::array<boost::source_location, 64> kind_marks{};

class ErrorCategory final : public boost::system::error_category {
 public:
  constexpr ErrorCategory() noexcept : error_category(0x636F636861740001) {}

  const char* name() const noexcept override { return "cochat"; }
  std::string message(int value) const override {
    return std::string(to_string(static_cast<ErrorKind>(value)));
  }
  using error_category::equivalent;
  bool equivalent(const boost::system::error_code& code, int condition) const noexcept override {
    for (std::size_t kind = 0; kind < kind_marks.size(); ++kind) {
      if (&code.location() == &kind_marks[kind]) return std::cmp_equal(condition, kind);
    }
    if (code == asio::error::operation_aborted) {
      return condition == static_cast<int>(ErrorKind::cancelled);
    }
    return error_category::equivalent(code, condition);
  }
};

const ErrorCategory error_category;

boost::system::error_code code_of(ErrorKind kind, const ErrorDetails& details) {
  if (kind == ErrorKind::cancelled) return asio::error::operation_aborted;
  boost::system::error_code code;
  code.assign(details.cause, &kind_marks[static_cast<std::size_t>(kind) % kind_marks.size()]);
  if (code && code.has_location()) return code;  // One that wraps a std::error_code takes none.
  return {static_cast<int>(kind), error_category};
}

Fault usual_fault(ErrorKind kind, int status) {
  switch (kind) {
    case ErrorKind::cancelled:
    case ErrorKind::budget:
      return Fault::process;
    case ErrorKind::authentication:
    case ErrorKind::quota:
    case ErrorKind::rate_limit:
      return Fault::account;
    case ErrorKind::connection:
    case ErrorKind::tls:
      return Fault::upstream;
    case ErrorKind::server:
    case ErrorKind::timeout:
      return status >= 502 && status <= 504 ? Fault::upstream : Fault::uncertain;
    case ErrorKind::truncated:
    case ErrorKind::malformed:
      return Fault::uncertain;
    default:
      return Fault::request;
  }
}

/// Valid UTF-8 with no secret, in which each run of white space is one space.
std::string safe_line(std::string_view text) {
  std::string line;
  for (const char c : valid_utf8(trimmed(text))) {
    if (!trimmed({&c, 1}).empty()) {
      line += c;
    } else if (!line.ends_with(' ')) {
      line += ' ';
    }
  }
  return redact_known_shapes(line);
}

}  // namespace

std::string_view to_string(ErrorKind kind) noexcept {
  static constexpr std::array<std::string_view, 18> names{
      "unknown",        "authentication", "permission",      "not_found",
      "context_length", "content_filter", "invalid_request", "rate_limit",
      "quota",          "server",         "connection",      "tls",
      "timeout",        "truncated",      "malformed",       "limit",
      "cancelled",      "budget"};
  const auto index = static_cast<std::size_t>(kind);
  return names[index < names.size() ? index : 0];
}

std::string_view to_string(Fault fault) noexcept {
  static constexpr std::array<std::string_view, 5> names{"process", "request", "account",
                                                         "upstream", "uncertain"};
  return names[static_cast<std::size_t>(fault) % names.size()];
}

std::ostream& operator<<(std::ostream& out, ErrorKind kind) { return out << to_string(kind); }

boost::system::error_condition make_error_condition(ErrorKind kind) noexcept {
  return {static_cast<int>(kind), error_category};
}

struct Error::Data {
  ErrorKind kind;
  std::string message;
  ErrorDetails details;
};

Error::Error(ErrorKind kind, std::string_view message, ErrorDetails details)
    : system_error(code_of(kind, details)) {
  for (std::string* text :
       {&details.provider_type, &details.provider_code, &details.param, &details.request_id}) {
    *text = safe_line(*text);
  }
  details.body = redact_known_shapes(valid_utf8(details.body));
  data_ = std::make_shared<const Data>(Data{kind, safe_line(message), std::move(details)});
}

Error::Error(ErrorKind kind, std::string_view message) : Error(kind, message, ErrorDetails()) {}

Error Error::from(const std::exception_ptr& failure) {
  ErrorDetails details;
  details.is_local = true;
  try {
    std::rethrow_exception(failure);
  } catch (const Error& error) {
    return error;
  } catch (const asio::multiple_exceptions& several) {
    return from(several.first_exception());
  } catch (const boost::system::system_error& error) {
    if (error.code() == asio::error::operation_aborted) {
      return {ErrorKind::cancelled, "the call was cancelled"};
    }
    details.cause = error.code();
    return {ErrorKind::server, error.what(), details};
  } catch (const std::exception& error) {
    return {ErrorKind::server, error.what(), details};
  } catch (...) {
    return {ErrorKind::server, "an unknown exception was thrown", details};
  }
}

ErrorKind Error::kind() const noexcept { return data_->kind; }

const char* Error::what() const noexcept { return data_->message.c_str(); }

int Error::status() const noexcept { return details().status; }

bool Error::retryable() const noexcept {
  using enum ErrorKind;
  const bool may_pass = kind() == rate_limit || kind() == server || kind() == connection ||
                        kind() == timeout || status() == 408 || status() == 409;
  return !details().is_local && details().retryable.value_or(may_pass);
}

Fault Error::fault() const noexcept {
  if (details().is_local) return Fault::process;
  return details().fault.value_or(usual_fault(kind(), status()));
}

bool Error::was_sent() const noexcept {
  using enum ErrorKind;
  const bool precedes_sending = details().is_local || kind() == invalid_request ||
                                kind() == authentication || kind() == connection || kind() == tls ||
                                kind() == budget;
  return details().was_sent.value_or(status() != 0 || !precedes_sending);
}

const ErrorDetails& Error::details() const noexcept { return data_->details; }

std::ostream& operator<<(std::ostream& out, const Error& error) {
  return out << error.kind() << ": " << printable(error.what());
}

}  // namespace cochat
