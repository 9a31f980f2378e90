#pragma once

#include <cochat/request.hpp>

#include "wire/dialect.hpp"

namespace cochat::wire {

/// Leaves in `request` only what `target` can send. Whatever is in another dialect's terms is
/// looked up by name, and translated, left out or refused with an `Error` of kind
/// `invalid_request`. The terms of a value that has no source are those of chat completions.
void translate(ChatRequest& request, const Dialect& target, const RequestStyle& style);

/// Whether a member of the program's own, in `extra` or `extra_body`, is sent. It is in the
/// target's terms, unless only chat completions has it. Throws likewise.
bool sends_own_member(std::string_view name, const json::value& value, const Dialect& target,
                      const RequestStyle& style);

/// Refuses `name` likewise, unless the style says to drop it.
void refuse_by_name(std::string_view name, const Dialect& target, const RequestStyle& style);

}  // namespace cochat::wire
