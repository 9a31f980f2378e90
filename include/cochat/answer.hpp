#pragma once

#include <boost/json/value.hpp>
#include <chrono>
#include <cochat/async_generator.hpp>
#include <cochat/chunk.hpp>
#include <cochat/observer.hpp>
#include <string>

namespace cochat {

/// The times that apply while an answer is written. `Timeouts::never` turns one off.
struct AnswerTimes {
  AnswerTimes() = default;

  /// How long a stream's HTTP head waits for the first output. Until it is sent, a failure can
  /// still have its own status.
  std::chrono::milliseconds hold_head = std::chrono::seconds(15);
  /// The silence after which a stream sends a comment, so that no proxy drops it.
  std::chrono::milliseconds keep_alive = std::chrono::seconds(15);
  /// How long the caller may read nothing before its connection is closed.
  std::chrono::milliseconds stall = std::chrono::seconds(60);
};

/// How to pass an answer on to a caller of your own.
struct AnswerOptions {
  AnswerOptions() = default;

  /// What the body of a caller's request asks for in `model`, `stream` and `stream_options`.
  /// Throws an `Error` of kind `invalid_request` that names a bad member.
  static AnswerOptions from_request(const boost::json::value& body);

  std::string model;           ///< The model that the answer names. Empty: the one that answers.
  bool stream = true;          ///< Whether to send SSE frames, or else one JSON body.
  bool include_usage = false;  ///< Whether a stream ends with usage. A JSON body always has it.
  Headers headers;             ///< More headers for the response, such as those of CORS.
  AnswerTimes times;           ///< When to send the head, a comment, or give up.
  Observer observer;           ///< Hears of first output, usage and exactly one end.
};

/// What became of an answer.
struct AnswerResult {
  AnswerResult() = default;

  CallEnd end;              ///< `cancelled` also if the caller hung up or stalled.
  int status = 0;           ///< The response's HTTP status, or 0 if the caller left before it.
  bool keep_alive = false;  ///< Whether the connection can take another request.
};

/// `chunks` as the SSE frames of a clean OpenAI stream, one frame an item, for a transport of
/// your own. The last is `data: [DONE]` or, if `chunks` fails, an error frame. Of `options` it
/// uses `model`, `include_usage` and `observer`. For HTTP, see `write_answer()` in
/// <cochat/beast.hpp>.
async_generator<std::string> sse_frames(async_generator<ChatChunk> chunks,
                                        AnswerOptions options = AnswerOptions());

}  // namespace cochat
