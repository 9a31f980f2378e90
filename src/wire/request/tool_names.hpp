#pragma once

#include "wire/request/translation.hpp"

namespace cochat::wire {

/// What a member of a namespace is called until `fit_tool_names()`. No other tool has such a name.
std::string name_within(std::string_view space, std::string_view name);
OwnTool split_name(const std::string& name);

/// Gives the request's functions and earlier calls names that the target takes, and notes those
/// that differ for the answer. A name depends on other tools only if two would have the same.
void fit_tool_names(Translation& translation);

}  // namespace cochat::wire
