#pragma once

#include <boost/json/value.hpp>
#include <cochat/batch.hpp>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace cochat {

/// What the requests of a file get when they do not set it themselves.
struct RequestDefaults {
  RequestDefaults() = default;

  std::string model;  ///< The model, or empty.
  /// The token limit. Unlike one in `extra_body`, it is sent under the name that the server takes.
  std::optional<int> max_tokens;
  boost::json::object extra_body;  ///< Any other members of the body.
};

/// Requests for a `BatchFile` that come from elsewhere than a JSON Lines file, such as from the
/// rows of a table. They are read several times, and must be the same each time.
class BatchInput {
 public:
  /// Is told that the result of the request `before` now belongs to the request `now`. Each has its
  /// `custom_id`. Returns whether the output has such an answer although more than the id differs.
  /// Throws an `Error` if a request is bad.
  using OnChange = std::function<bool(boost::json::value before, boost::json::value now)>;

  virtual ~BatchInput() = default;

  /// The name of the input in error messages.
  virtual std::string name() const = 0;
  /// Goes to the first request.
  virtual void rewind() = 0;
  /// The next request, in any form that `read_requests()` takes for a line, or none at the end.
  /// It may throw an `Error` about one request, and then goes on with the one after.
  virtual std::optional<boost::json::value> next() = 0;
  /// The line on which that request starts, for messages and as its `custom_id` if it has none.
  virtual std::size_t line() const = 0;
  /// Whether the output may also hold answers to requests that are not in this input. Those answers
  /// are then kept at the end of the output, provided that at least one result there does match a
  /// `custom_id` of this input.
  virtual bool is_partial() const { return false; }
  /// Lets an output resume that was written when this input made some requests differently, by
  /// naming at least those. It is called once, and only if a result matches no request. In a
  /// partial input, `now` need not be among the requests.
  virtual void list_changes(const OnChange& /*on_change*/) {}
};

/// Reads every request of a JSON Lines file. A line is an OpenAI Batch request, a bare request or
/// `{"prompt": "..."}`. Throws an `Error` of kind `invalid_request` that names the first bad line.
std::vector<ChatRequest> read_requests(const std::string& path,
                                       const RequestDefaults& defaults = RequestDefaults());

/// A batch from a file of requests to a file of results, which can be resumed after any failure.
/// Files are read and written with blocking calls. docs/batch.md defines both formats.
class BatchFile {
 public:
  /// Checks all of `input`, which may be a pipe. Then it creates `output`, or reads what an
  /// earlier run left there and mends a torn last line, and locks it.
  ///
  /// Throws an `Error` of kind `invalid_request`, and changes nothing, if a file cannot be opened,
  /// a line is bad, a `custom_id` is repeated, or the output is in use or holds anything but
  /// results of these requests. When results are matched to requests, `defaults` count as part of a
  /// request. The client's own `model` and `extra_body` do not, so give them here. A result
  /// also matches a request that differs only in a higher token limit, but if it was cut off, that
  /// request is run again.
  BatchFile(const std::string& input, const std::string& output,
            RequestDefaults defaults = RequestDefaults());
  /// Does the same as the other constructor for the requests of `input`, which must not be null.
  /// Nothing else may read it during a run.
  BatchFile(std::shared_ptr<BatchInput> input, const std::string& output,
            RequestDefaults defaults = RequestDefaults());

  /// How many requests the input has.
  std::size_t size() const noexcept;
  /// How many of them have a completion in the output, from this run or an earlier one.
  std::size_t succeeded() const noexcept;

  /// Runs the requests that have no completion yet, as `batch()` does, one run at a time. Each
  /// result is appended to the output and then given out, so the order is always `as_finished`;
  /// its index counts all requests of the input. An answer that `check_answer()` refuses is a
  /// failure, whose line keeps the answer. Before the generator ends, the output is put in
  /// input order atomically. Throws a `std::system_error` if the output cannot be written, and
  /// at the very end an `Error` if someone took answers out of it or put other lines in.
  /// @runs_when_pulled
  async_generator<BatchResult> run(Client client, BatchOptions options = BatchOptions());
  /// Puts the output in input order after a run that was cancelled, which leaves it as the results
  /// came. Throws as the end of a run does.
  void put_in_order();

 private:
  class Impl;
  std::shared_ptr<Impl> impl_;
};

}  // namespace cochat
