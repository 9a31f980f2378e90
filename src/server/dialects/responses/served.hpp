#pragma once

#include "server/dialects/served_dialect.hpp"

// The functions of the `ServedDialect` for Responses.

namespace cochat::wire::responses {

ChatRequest decode_request(boost::json::value wire, Reservation& memory);
AnswerForm decode_answer_form(const boost::json::value& body);
std::unique_ptr<AnswerEncoder> make_encoder(const AnswerForm& form);

/// Whether `id` has the form of those that the encoder gives its items.
bool is_made_up_item_id(std::string_view id) noexcept;

}  // namespace cochat::wire::responses
