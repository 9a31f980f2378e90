#pragma once

#include "server/dialects/served_dialect.hpp"

// The functions of the `ServedDialect` for Responses.

namespace cochat::wire::responses {

ChatRequest decode_request(const boost::json::value& wire, Reservation& memory);
std::unique_ptr<AnswerEncoder> make_encoder(const AnswerForm& form);

}  // namespace cochat::wire::responses
