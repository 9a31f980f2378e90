#pragma once

#include "server/dialects/served_dialect.hpp"

// The functions of the `ServedDialect` for Messages.

namespace cochat::wire::messages {

ChatRequest decode_request(boost::json::value wire, Reservation& memory);
std::unique_ptr<AnswerEncoder> make_encoder(const AnswerForm& form);
Error restate(const Error& error);
/// It is also the data of an error's event.
std::string error_body(const Error& error);

}  // namespace cochat::wire::messages
