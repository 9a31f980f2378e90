#pragma once

#include <cochat/request.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "base/memory.hpp"
#include "server/dialects/served_dialect.hpp"
#include "wire/request/origin.hpp"
#include "wire/request/request_field.hpp"

namespace cochat::wire {

/// Reads `model` and `stream`, which every dialect has.
AnswerForm read_answer_form(const json::value& wire);

/// What Responses and Messages do alike to turn the body of a request into a `ChatRequest`. An
/// assistant's turn is given item by item, each with the members that came with it.
class RequestReader {
 public:
  /// Reads the model and the sampling. `memory` grows by what wrappers hold.
  RequestReader(const RequestField& body, std::string_view format, Reservation& memory);

  ChatRequest& request() noexcept { return request_; }

  /// Notes something that no other dialect can express.
  void note_essential(std::string_view name);
  /// The same for each member of `field` but the `known` ones.
  void note_essentials(const RequestField& field, std::string_view prefix, Names known);
  /// A part that no other dialect can express.
  ContentPart essential_part(std::string_view name, const RequestField& part);

  /// Ends the assistant's turn, if one has begun, and adds a message after it.
  void add(Message message);

  void add_text(std::string_view text, json::object members);
  void add_refusal(std::string_view text);
  void add_call(ToolCall call, json::object members);
  /// `token` is its signature or encrypted content. If that is no wrapper, the item is carried if
  /// it `is_replayable`.
  void add_reasoning(std::string_view text, const RequestField& token, const RequestField& item,
                     bool is_replayable);
  /// An item that cochat does not model.
  void add_item(const RequestField& item);

  /// Keeps the members of the body in `extra`, but for the `modelled` ones. Those that are
  /// `translated` have been read too, as far as other dialects have them.
  ChatRequest finish(Names modelled, Names translated);

 private:
  Message& turn();
  void add_opaque(const TurnItem& item, Api api, const std::string& host);
  void take_wrapper(const json::value& contents);
  void end_turn();

  RequestField body_;
  Reservation* memory_;
  ChatRequest request_;
  Origin origin_;
  // The assistant's turn that is being read.
  std::optional<Message> turn_;
  json::object call_extras_;
  bool has_wrapped_items_ = false;
};

}  // namespace cochat::wire
