#include "wire/request/passthrough.hpp"

#include <algorithm>
#include <cochat/json.hpp>
#include <map>

#include "base/json_access.hpp"
#include "base/json_arena.hpp"
#include "base/json_equality.hpp"
#include "values/request_weight.hpp"

namespace cochat::wire {
namespace {

// To change what was `written`, its first reading and the present request are both encoded. What
// differs between those, `before` and `after`, is what the program has changed.

void apply_changes(json::value& written, const json::value& before, const json::value& after);

void apply_changes(json::object& written, const json::object& before, const json::object& after) {
  for (const auto& each : before) {
    if (!after.contains(each.key())) written.erase(each.key());
  }
  for (const auto& [name, value] : after) {
    const json::value* old = before.if_contains(name);
    if (old == nullptr) {
      written[name] = value;
    } else if (!are_equal(*old, value)) {
      apply_changes(written[name], *old, value);
    }
  }
}

/// A tool is known by its name, and any other item of a list by all of it.
std::string identity_of(const json::value& item) {
  const json::value* function = member(&item, "function");
  const json::value* name = member(function != nullptr ? function : &item, "name");
  return to_json(name != nullptr ? *name : item);
}

void apply_changes(json::array& written, const json::array& before, const json::array& after) {
  std::map<std::string, std::pair<json::value*, const json::value*>> known;
  json::array came = std::exchange(written, json::array());
  for (json::value& item : came) known[identity_of(item)].first = &item;
  for (const json::value& item : before) known[identity_of(item)].second = &item;

  for (const json::value& item : after) {
    const auto [own, old] = std::exchange(known[identity_of(item)], {});
    if (own != nullptr && old != nullptr) {
      apply_changes(written.emplace_back(std::move(*own)), *old, item);
    } else if (old == nullptr) {
      written.push_back(item);
    }
  }
}

void apply_changes(json::value& written, const json::value& before, const json::value& after) {
  if (are_equal(before, after)) return;
  const bool are_alike = !are_equal(written, before) && written.kind() == before.kind() &&
                         after.kind() == before.kind() &&
                         text_of(member(&before, "type")) == text_of(member(&after, "type"));
  if (are_alike && written.is_object()) {
    apply_changes(written.get_object(), before.get_object(), after.get_object());
  } else if (are_alike && written.is_array()) {
    apply_changes(written.get_array(), before.get_array(), after.get_array());
  } else {
    written = after;
  }
}

bool has_same_settings(ChatRequest& request, const detail::Source& source) {
  std::vector<Message> messages = std::exchange(request.messages, {});
  std::vector<ToolDefinition> tools = std::exchange(request.tools, {});
  std::string model = std::exchange(request.model, source.as_read.model);
  const bool is_same = request == source.as_read && tools == source.tools;
  request.messages = std::move(messages);
  request.tools = std::move(tools);
  request.model = std::move(model);
  return is_same;
}

}  // namespace

void keep_sources(ChatRequest& request, json::value body, Api api, bool is_served,
                  std::string_view list, std::span<const MessagePlace> places) {
  const json::storage_ptr storage = body.storage();
  const std::shared_ptr<const JsonArena> arena = JsonArena::of(storage);
  const auto make_source = [&](std::string_view member) {
    auto source = std::make_shared<detail::Source>();
    source->api = api;
    source->is_served = is_served;
    source->member = member;
    source->arena = arena;
    return source;
  };
  json::object& members = body.get_object();
  std::vector<Message> messages = std::exchange(request.messages, {});
  std::size_t taken = 0;  // Of the list's items.
  for (std::size_t first = 0, end = 0; first < places.size(); first = end) {
    const MessagePlace& place = places[first];
    const auto source = make_source(place.member);
    bool can_go = true;
    for (; end < places.size() && places[end].member == place.member &&
           places[end].index == place.index;
         ++end) {
      can_go = can_go && places[end].can_go_as_it_came;
    }
    const std::span<Message> read = std::span(messages).subspan(first, end - first);
    if (can_go) source->as_read.messages.assign(read.begin(), read.end());
    for (Message& message : read) message.source = JsonSource(source);
    if (place.index) {
      json::array& items = members[list].get_array();
      const std::size_t next = end < places.size() ? places[end].index.value_or(0) : items.size();
      source->json.reserve(next - std::min(taken, next));
      while (taken < next) source->json.push_back(std::move(items[taken++]));
    } else {
      source->json.push_back(std::move(members[place.member]));
      members.stable_erase(place.member);
    }
    if (!can_go) source->json.clear();
    source->bytes = values::weight_of(*source);
  }
  for (const std::string_view name : {list, {"stream"}}) members.stable_erase(name);
  const auto source = make_source("");
  source->json.push_back(std::move(body));
  source->as_read = values::bare_settings_of(request);
  source->tools = values::copy_of(request.tools, storage);
  source->bytes = values::weight_of(*source);
  request.source = JsonSource(source);
  request.messages = std::move(messages);
}

const detail::Source* unchanged_source(std::span<const Message> messages, std::size_t first,
                                       Api api) {
  const detail::Source* source = messages[first].source.get();
  if (source == nullptr || source->api != api || source->as_read.messages.empty() ||
      (first > 0 && messages[first - 1].source.get() == source)) {
    return nullptr;
  }
  const std::vector<Message>& as_read = source->as_read.messages;
  const auto is_same = [&](const Message& now, const Message& then) {
    return now.source.get() == source && now == then;
  };
  const bool is_unchanged =
      as_read.size() <= messages.size() - first &&
      std::ranges::equal(messages.subspan(first, as_read.size()), as_read, is_same);
  return is_unchanged ? source : nullptr;
}

json::object settings_to_send(ChatRequest& request, Api api,
                              const std::function<json::object(ChatRequest&)>& encode) {
  const detail::Source* source = request.source.get();
  if (source == nullptr || source->api != api || source->body() == nullptr) return encode(request);
  // The copy lives only until it is written, and most of it is the many small parts of schemas.
  json::object written(source->body()->get_object(), json::make_shared_resource<JsonArena>());
  if (has_same_settings(request, *source)) {
    if (request.model != source->as_read.model) written["model"] = request.model;
    return written;
  }
  ChatRequest as_read = source->as_read;
  as_read.tools = values::copy_of(source->tools);
  const json::object before = encode(as_read);
  apply_changes(written, before, encode(request));
  return written;
}

}  // namespace cochat::wire
