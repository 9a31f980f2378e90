#pragma once

#include <chrono>
#include <cochat/config.hpp>
#include <string>

#include "wire/dialect.hpp"

namespace cochat::backends {

/// Gives `config` the URL and credentials of its account, or drops one that is for another URL.
/// Throws an `Error` of kind `invalid_request` that names what is missing.
void settle_account(ClientConfig& config);

/// The client's dialect, in the form that its cloud has.
const wire::Dialect& dialect_for(const ClientConfig& config);

/// A bearer token for Bedrock that is valid for an hour from `now`. Making it takes no request.
std::string bedrock_key(const CloudAccount& account, std::chrono::sys_seconds now);

}  // namespace cochat::backends
