#pragma once

#include "server/dialects/served_dialect.hpp"

// The functions of the `ServedDialect` for chat completions.

namespace cochat::wire::chat {

ChatRequest decode_request(boost::json::value wire, Reservation& memory);
std::unique_ptr<AnswerEncoder> make_encoder(const AnswerForm& form);
AnswerForm decode_answer_form(const boost::json::value& body);

/// The encoder of an answer that is not streamed.
std::unique_ptr<AnswerEncoder> make_completion_encoder(const AnswerForm& form);

/// A caller of chat completions gets the items of a turn in a wrapper, as the `data` of
/// an encrypted detail. OpenRouter's clients know to send such details back untouched. Only
/// withdrawn items stay in the turn.
void wrap_turn(ChoiceDelta& choice);

}  // namespace cochat::wire::chat
