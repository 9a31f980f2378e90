#pragma once

#include "wire/request/translation.hpp"

namespace cochat::wire {

// Whole messages in the order and number that a server takes.

/// Responses lets anything stand between a call and its result, and gives a call any number of
/// results. The others do neither.
void move_results_to_calls(std::vector<Message>& messages);

/// Many chat templates take one system message, and only first. Leading ones are joined. Later ones
/// become the user's in place, since moving them would spoil the cache.
void keep_one_system_message(std::vector<Message>& messages);

// The functions of rules.
Treatment take_configuration(const json::value& item, Translation& translation);
Treatment take_output_config(const json::value& config, Translation& translation);
Treatment take_clear_at(const json::value& time, Translation& translation);
Treatment take_agent_message(const json::value& item, Translation& translation);

}  // namespace cochat::wire
