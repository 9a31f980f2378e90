#pragma once

#include <cochat/error.hpp>
#include <cochat/headers.hpp>
#include <string_view>

namespace cochat::wire {

/// What the server had been sent, and had done, when it reported an error.
struct ErrorContext {
  std::string_view body;  ///< The request's. It is empty once output has come.
  const Headers* headers;
  bool was_accepted;  ///< The response's status was 2xx.
  bool has_answered;  ///< Output had come.
};

/// An error that a server reported, with the kind and fault that its own words give. Any other
/// error is returned as it is.
Error assign_blame(const Error& error, const ErrorContext& context);

}  // namespace cochat::wire
