#include "wire/chat/spelling.hpp"

#include <memory>
#include <utility>

#include "base/json_access.hpp"
#include "base/json_builder.hpp"
#include "wire/chat/request_members.hpp"

namespace cochat::wire::chat {
namespace {

using Notes = detail::Spelling::Notes;

/// The name that the encoder gives a member unless it is told otherwise.
std::string_view usual_name(std::string_view name) {
  return name == new_limit_name ? old_limit_name : name;
}

bool is_same(const json::value* a, const json::value* b) {
  return a == nullptr || b == nullptr ? a == b : *a == *b;
}

json::object usual_members(const Message& message) {
  json::value members;
  JsonBuilder object(members);
  add_message_members(object, message);
  return std::move(members.get_object());
}

json::object usual_members(const ChatRequest& request, bool with_tools) {
  json::object skipped;
  if (!with_tools) skipped["tools"] = nullptr;
  json::value members;
  JsonBuilder object(members, &skipped);
  object.add_text("model", request.model);
  add_settings(object, request, old_limit_name);
  return std::move(members.get_object());
}

Notes differences(const json::object& wire, const json::object& usual, const json::object& extra,
                  Names skipped) {
  Notes notes;
  for (const auto& [name, value] : wire) {
    if (value.is_null() || extra.contains(name) || is_one_of(name, skipped)) continue;
    const json::value* ours = member(usual, usual_name(name));
    // The name of the token limit depends on the server, and 1.0 would become 1.
    if (is_same(ours, &value) && usual_name(name) != old_limit_name && !value.is_double()) continue;
    notes.written[name] = value;
    if (ours != nullptr) notes.usual[usual_name(name)] = *ours;
  }
  return notes;
}

std::shared_ptr<const Notes> shared(Notes notes) {
  static const Notes none;
  if (notes.written.empty() && !notes.lacks_content) return {std::shared_ptr<void>(), &none};
  return std::make_shared<const Notes>(std::move(notes));
}

void restore(const Notes& notes, const json::object& now, json::object& extra,
             std::string_view skipped) {
  for (const auto& [name, value] : notes.written) {
    const std::string_view ours = usual_name(name);
    if (name != skipped && is_same(member(now, ours), member(notes.usual, ours))) {
      extra.emplace(name, value);
    }
  }
}

}  // namespace

void note_spelling(Message& message, const json::object& wire) {
  const json::value* content = wire.if_contains("content");
  Notes notes;
  if (wire.size() > (content != nullptr ? 2U : 1U)) {
    notes = differences(wire, usual_members(message), message.extra,
                        {"role", "content", reasoning_details});
  }
  notes.lacks_content = content == nullptr;
  if (content != nullptr && !has_content(message) && !message.extra.contains("content")) {
    notes.written["content"] = *content;
  }
  message.spelling.notes = shared(std::move(notes));
}

void note_spelling(ChatRequest& request, const json::object& wire) {
  request.spelling.notes = shared(
      differences(wire, usual_members(request, true), request.extra, {"messages", "stream"}));
}

void restore_spelling(Message& message) {
  const Notes* notes = message.spelling.notes.get();
  if (notes == nullptr || notes->written.empty()) return;
  restore(*notes, usual_members(message), message.extra, has_content(message) ? "content" : "");
}

void restore_spelling(ChatRequest& request) {
  const Notes* notes = request.spelling.notes.get();
  if (notes == nullptr || notes->written.empty()) return;
  json::object& extra = request.extra;
  const auto has_limit = [&] {
    return extra.contains(old_limit_name) || extra.contains(new_limit_name);
  };
  restore(*notes, usual_members(request, notes->written.contains("tools")), extra,
          "stream_options");
  for (const std::string_view name : {new_limit_name, old_limit_name}) {
    if (request.max_tokens && !has_limit() && notes->written.contains(name)) {
      extra[name] = *request.max_tokens;
    }
  }
}

const json::value* written_stream_options(const ChatRequest& request) {
  const Notes* notes = request.spelling.notes.get();
  return notes != nullptr ? member(notes->written, "stream_options") : nullptr;
}

}  // namespace cochat::wire::chat
