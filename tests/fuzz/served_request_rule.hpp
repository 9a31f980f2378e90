#pragma once

#include <cochat/error.hpp>
#include <optional>

#include "base/json_parser.hpp"
#include "require.hpp"
#include "support/serving.hpp"

namespace cochat::fuzz {

template <class Step>
void unless_refused(Step step) {
  try {
    step();
  } catch (const Error& error) {
    require(error.kind() == ErrorKind::invalid_request, "a failure is a refusal");
    require(std::string_view(error.what()).size() < 1000, "a refusal is short");
    require_utf8(error.what());
  }
}

/// Any JSON is refused as an invalid request in the dialect `caller`, or gives a request that each
/// dialect refuses or sends as JSON. Returns that request.
inline std::optional<ChatRequest> check_served_request(std::string_view caller,
                                                       const boost::json::value& body) {
  std::optional<wire::AnswerForm> form;
  std::optional<ChatRequest> request;
  unless_refused([&] { form = test::served_named(caller)->decode_answer_form(body); });
  unless_refused([&] { request = test::received_in(caller, body); });
  if (!request) return request;
  require(!form || form->model == request->model, "both read the same model");
  for (const char* target : {"chat", "responses", "messages"}) {
    std::string sent = "{}";
    unless_refused([&] {
      sent = test::dialect_named(target).encode(*request, {}, wire::Operation::stream).body;
    });
    require_utf8(sent);
    require(parse_leniently(sent, 512).value.is_object(), "what is sent is JSON");
  }
  return request;
}

/// The JSON of a request as the server reads it, or null.
inline boost::json::value body_in(const std::uint8_t* data, std::size_t size) {
  ParsedJson body = parse_leniently(as_text(data, size), 32);
  if (body.was_repaired) replace_surrogates(body.value);
  return std::move(body.value);
}

}  // namespace cochat::fuzz
