#pragma once

#include <cochat/request.hpp>
#include <functional>
#include <span>
#include <string_view>

#include "values/source.hpp"

// A request that stays in its dialect is sent as it came. Readers keep its JSON in the values'
// sources, and encoders ask here for what is unchanged.

namespace cochat::wire {

/// Where in a request's body a message began.
struct MessagePlace {
  std::string_view member;  ///< It must be a literal.
  /// In the list of the conversation. The message has the items up to where the next one began.
  std::optional<std::size_t> index = {};
  bool can_go_as_it_came = true;
};

/// Gives `request` and its messages, one for each of `places`, the parts of `body` as their
/// sources. `list` is the member for the conversation.
void keep_sources(ChatRequest& request, boost::json::value body, Api api, bool is_served,
                  std::string_view list, std::span<const MessagePlace> places);

/// The source of the messages from `first` on, if `api` can send them as they came.
const detail::Source* unchanged_source(std::span<const Message> messages, std::size_t first,
                                       Api api);

/// The members of a body besides the conversation. They are what `encode` makes of `request`, from
/// which it may move, except that those which came in `api` and are unchanged are as they came.
boost::json::object settings_to_send(
    ChatRequest& request, Api api, const std::function<boost::json::object(ChatRequest&)>& encode);

}  // namespace cochat::wire
