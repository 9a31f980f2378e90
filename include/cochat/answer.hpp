#pragma once

#include <boost/json/value.hpp>
#include <chrono>
#include <cochat/async_generator.hpp>
#include <cochat/chunk.hpp>
#include <cochat/config.hpp>
#include <cochat/observer.hpp>
#include <cochat/request.hpp>
#include <string>

namespace cochat {

/// The times that apply while an answer is written. `Timeouts::never` turns one off.
struct AnswerTimes {
  AnswerTimes() = default;

  /// How long a stream holds back its status and headers while it waits for the first output. Until
  /// they are sent, a failure can still be reported with its own HTTP status.
  std::chrono::milliseconds hold_head = std::chrono::seconds(15);
  /// The silence after which a stream sends a comment, so that no proxy drops it.
  std::chrono::milliseconds keep_alive = std::chrono::seconds(15);
  /// How long the caller may read nothing before its connection is closed.
  std::chrono::milliseconds stall = std::chrono::seconds(60);
};

/// How to pass an answer on to a caller of your own.
struct AnswerOptions {
  AnswerOptions() = default;

  Api api = Api::chat_completions;  ///< The dialect of the answer, and of an error.
  /// The model that the answer names. If it is empty, the model that answers is named.
  std::string model;
  bool stream = true;          ///< Whether to send SSE frames, or else one JSON body.
  bool include_usage = false;  ///< Whether a stream ends with usage. A JSON body always has it.
  /// Whether ids carry their items, for a caller of Responses who takes the answer to be stored.
  /// `ServedRequest` can then read an `item_reference` to any of them.
  bool items_in_ids = false;
  Headers headers;    ///< More headers for the response, such as those of CORS.
  AnswerTimes times;  ///< When to send the head, a comment, or give up.
  Observer observer;  ///< Hears of first output, usage and exactly one end.
};

/// A caller's request, split into what to ask a backend and how to write the response.
struct ServedRequest {
  ServedRequest() = default;

  /// Reads a body in the dialect `api`. Throws an `Error` of kind `invalid_request` that names a
  /// bad member, or one that needs a server with state.
  static ServedRequest from_json(Api api, const boost::json::value& body);

  /// The request, which a client of any dialect can send. A client of the caller's dialect sends
  /// what you do not change in it as it came. Any other client translates what cochat does not
  /// model, drops it if that is harmless, or refuses it with an error that names it.
  ChatRequest chat;
  /// How to respond. Its `api`, `model`, `stream`, `include_usage` and `items_in_ids` are set.
  AnswerOptions answer;
};

/// What became of an answer.
struct AnswerResult {
  AnswerResult() = default;

  CallEnd end;  ///< How it ended. The outcome is also `cancelled` if the caller hung up or stalled.
  int status = 0;           ///< The response's HTTP status, or 0 if the caller left before it.
  bool keep_alive = false;  ///< Whether the connection can take another request.
  std::size_t chunks = 0;   ///< How many chunks with output were pulled.
};

/// Turns `chunks` into the frames of a well-formed stream of server-sent events, for a transport of
/// your own. Each item is one frame. The last is the dialect's end, such as `data: [DONE]`, or its
/// error if `chunks` fails. Of `options` it uses `api`, `model`, `include_usage`, `items_in_ids`
/// and `observer`. For HTTP, see `write_answer()` in `<cochat/beast.hpp>`.
/// @runs_when_pulled
async_generator<std::string> sse_frames(async_generator<ChatChunk> chunks,
                                        AnswerOptions options = AnswerOptions());

}  // namespace cochat
