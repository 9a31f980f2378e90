#pragma once

#include <boost/json/value.hpp>
#include <cochat/headers.hpp>
#include <cochat/limits.hpp>
#include <cochat/request.hpp>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "wire/reply/answer_decoder.hpp"
#include "wire/shortcut/pattern_cache.hpp"

namespace cochat::wire {

/// What a server has said about the reasoning of earlier turns.
enum class ReasoningDemand { unknown, none_at_all, every_turn };

/// How one server wants its requests.
struct RequestStyle {
  std::string_view token_limit_member = "max_tokens";
  bool insists_on_token_limit_member = false;  ///< Even if the request has the other name.
  bool takes_stream_options = true;
  bool takes_cache_marks = true;                         ///< In chat completions.
  ReasoningDemand reasoning = ReasoningDemand::unknown;  ///< It outranks the next two.
  bool sends_reasoning_with_calls = true;
  bool sends_other_reasoning = true;
  bool asks_for_usage = true;
  boost::json::object extra_body;

  std::string host;  ///< A carried turn goes back only to the host that it came from.
  bool sends_carried_turns = true;
  std::size_t max_call_id_size = std::string::npos;  ///< In chat completions.
  std::vector<std::string> drop_unsupported;
  int default_max_tokens = 8192;
  bool uses_thinking_budget = false;
  bool asks_for_summary = true;  ///< Of the reasoning, in Responses.
};

/// What a decoder has to know of the request whose answer it reads.
struct Expectation {
  std::size_t choices = 1;
  std::string host = {};
  std::optional<std::int64_t> max_tokens = {};
  bool is_json = false;  ///< Whether the content must parse.
};

/// A request as it is sent.
struct EncodedRequest {
  std::string body;
  Expectation expected;
};

/// One API for chat as a client speaks it, with no I/O. Thread-safe. What is wrong with a request
/// is thrown as an `Error` of kind `invalid_request`.
class Dialect {
 public:
  Dialect() = default;
  Dialect(const Dialect&) = delete;
  Dialect& operator=(const Dialect&) = delete;
  virtual ~Dialect() = default;

  /// Its name in entries and refusals.
  virtual std::string_view format() const noexcept = 0;

  /// Where requests go, under the base URL.
  virtual std::string_view path() const noexcept = 0;

  /// Sets the headers that every request needs.
  virtual void set_headers(Headers&) const {}
  virtual void set_key(Headers& headers, std::string_view key) const = 0;

  /// The data of an image is copied once, into the result.
  virtual EncodedRequest encode_request(ChatRequest request, const RequestStyle& style,
                                        bool is_streamed) const = 0;

  /// The dialect must outlive the decoder.
  virtual std::unique_ptr<AnswerDecoder> make_decoder(const Limits& limits,
                                                      const Expectation& expected) const = 0;

  /// What the decoders of this object's answers learn from each other.
  PatternCache& patterns() const noexcept { return patterns_; }

 private:
  mutable PatternCache patterns_;
};

}  // namespace cochat::wire
