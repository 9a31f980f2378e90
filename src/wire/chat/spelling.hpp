#pragma once

#include <boost/json/value.hpp>
#include <cochat/request.hpp>

#include "wire/request/origin.hpp"

namespace cochat::wire::chat {

/// Notes how `wire`, which the value was just read from, spells it.
void note_spelling(Message& message, const boost::json::object& wire);
void note_spelling(ChatRequest& request, const boost::json::object& wire);

/// Puts in `extra` the written form of each member that has not changed since it was read.
void restore_spelling(Message& message);
/// The same, but not for the messages or `stream_options`. A changed token limit keeps its name.
void restore_spelling(ChatRequest& request);

/// The `stream_options` that `request` was written with, or null.
const boost::json::value* written_stream_options(const ChatRequest& request);

}  // namespace cochat::wire::chat
