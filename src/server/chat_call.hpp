#pragma once

#include <cochat/answer.hpp>
#include <cochat/server.hpp>
#include <string_view>

#include "base/namespaces.hpp"
#include "server/dialects/json_charge.hpp"
#include "server/input_buffer.hpp"
#include "server/memory_budget.hpp"

namespace cochat::server {

/// The buffers, frames and handlers of a running call.
inline constexpr std::size_t bytes_per_call = std::size_t{64} << 10;

/// The JSON of a request, made in `storage` under the present `JsonCharge`. Throws a refusal.
json::value parse_body(std::string_view body, std::size_t depth,
                       const json::storage_ptr& storage = wire::JsonCharge::storage());

/// `memory` grows by what the body's wrappers hold. Throws a refusal.
ServedRequest read_served(Api api, json::value body, Reservation& memory);

/// Charges all that it builds to the account of `memory` beforehand, and leaves `memory` at what
/// the call holds. Throws a refusal.
ServedRequest read_chat_call(Api api, InputBuffer body, const ServerConfig& config,
                             Reservation& memory);

}  // namespace cochat::server
