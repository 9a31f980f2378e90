#pragma once

#include <cochat/request.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "base/memory.hpp"
#include "server/dialects/served_dialect.hpp"
#include "wire/request/passthrough.hpp"
#include "wire/request/request_field.hpp"
#include "wire/request/settings.hpp"

namespace cochat::wire {

/// Reads `model` and `stream`, which every dialect has.
AnswerForm read_answer_form(const json::value& wire);

/// What Responses and Messages do alike to turn the body of a request into a `ChatRequest`. An
/// assistant's turn is given item by item, each with the members that came with it.
class RequestReader {
 public:
  /// Reads the model and the sampling. `list` is the member for the conversation, and must be a
  /// literal. `memory` grows by what wrappers hold.
  RequestReader(json::value body, Api api, std::string_view list, Reservation& memory);

  /// It is valid until `finish()`.
  RequestField body() const { return RequestField(&body_); }
  ChatRequest& request() noexcept { return request_; }

  /// Says where in the body the next messages begin. `member` must be a literal.
  void move_to(std::string_view member, std::optional<std::size_t> index = std::nullopt) {
    place_ = {member, index};
  }
  /// Says that the assistant's turn has something of cochat's own, which no provider may see.
  void rewrite_turn();

  /// Ends the assistant's turn, if one has begun, and adds a message after it.
  void add(Message&& message);

  /// `separator` parts it from the turn's earlier text.
  void add_text(std::string_view text, json::object members, std::string_view separator = "");
  void add_refusal(std::string_view text);
  void add_call(ToolCall&& call, json::object members);
  /// `token` is its signature or encrypted content. If that is no wrapper, the item is carried if
  /// it `is_replayable`.
  void add_reasoning(std::string_view text, const RequestField& token, const RequestField& item,
                     bool is_replayable);
  /// An item that cochat does not model.
  void add_item(const RequestField& item);
  /// One that the model did not write, and so is no part of a turn of the model's.
  void add_item_apart(const RequestField& item);

  /// Keeps in `extra` the members of the object `name` but the `modelled` ones.
  void keep_others_of(std::string_view name, Names modelled);
  /// Keeps in `extra` a tool that is no function.
  void keep_tool(const RequestField& tool);

  /// Keeps in `extra` the members of the body but the `modelled` ones, and the body as the sources.
  ChatRequest finish(Names modelled);

 private:
  Message& turn();
  void add_opaque(const TurnItem& item, Api api, const std::string& host);
  void take_wrapper(const json::value& contents);
  void end_turn();

  json::value body_;
  Api api_;
  std::string_view list_;
  Reservation* memory_;
  ChatRequest request_;
  std::vector<MessagePlace> places_;  // One for each message, and for the turn.
  MessagePlace place_;
  // The assistant's turn that is being read.
  std::optional<Message> turn_;
  json::object call_extras_;
  bool has_wrapped_items_ = false;
};

}  // namespace cochat::wire
