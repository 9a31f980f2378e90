#pragma once

#include <boost/json/value.hpp>
#include <cochat/api.hpp>
#include <cochat/chunk.hpp>
#include <cochat/error.hpp>
#include <cochat/request.hpp>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/memory.hpp"

namespace cochat::wire {

/// A dialect's part in writing one answer, as SSE frames or as one JSON body. Each function appends
/// what can be sent to `out`.
class AnswerEncoder {
 public:
  AnswerEncoder() = default;
  AnswerEncoder(const AnswerEncoder&) = delete;
  AnswerEncoder& operator=(const AnswerEncoder&) = delete;
  virtual ~AnswerEncoder() = default;

  /// It may change `chunk`.
  virtual void add(ChatChunk& chunk, std::string& out) = 0;

  /// Ends an answer that is complete.
  virtual void finish(const std::optional<Usage>& usage, std::string& out) = 0;

  /// Ends a stream whose head has gone out. A whole body has sent nothing by then.
  virtual void fail(const Error& /*error*/, const std::optional<Usage>& /*usage*/,
                    std::string& /*out*/) {}

  /// Says nothing, so that no proxy drops a silent stream.
  virtual void keep_alive(std::string& out) { out += ": keep-alive\n\n"; }

  /// About how many bytes it holds back.
  virtual std::size_t held_bytes() const noexcept { return 0; }
};

/// How a caller wants its answer.
struct AnswerForm {
  std::string model;  ///< The model that the answer names. Empty: the one that answers.
  bool is_streamed = true;
  bool has_usage = false;         ///< Whether a stream ends with usage, where that is a choice.
  bool has_items_in_ids = false;  ///< As `AnswerOptions::items_in_ids`.
};

/// One API for chat as a server speaks it, with no I/O. What is wrong with a request is thrown as
/// an `Error` of kind `invalid_request`.
struct ServedDialect {
  Api api;
  std::string_view path;  ///< Its route.
  /// A header of the caller's that goes on to a provider of the same dialect.
  std::string_view passed_header = {};

  /// `memory` grows by what the body's wrappers hold.
  ChatRequest (*decode_request)(boost::json::value body, Reservation& memory);
  AnswerForm (*decode_answer_form)(const boost::json::value& body);
  std::unique_ptr<AnswerEncoder> (*make_encoder)(const AnswerForm& form);
  /// `error` with the status and the words by which this dialect's callers know it.
  Error (*restate)(const Error& error) = [](const Error& error) { return error; };
  /// The body of a response that has the status `status_of(error)`.
  std::string (*encode_error)(const Error& error);
};

std::span<const ServedDialect> served_dialects();

/// Throws an `Error` of kind `invalid_request` for a dialect that only clients speak.
const ServedDialect& served_dialect(Api api);

}  // namespace cochat::wire
