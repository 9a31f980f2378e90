#pragma once

#include <boost/json/value.hpp>
#include <cochat/batch.hpp>
#include <cstddef>
#include <memory>
#include <string>
#include <vector>

namespace cochat {

/// What the requests of a file get when they do not set it themselves.
struct RequestDefaults {
  RequestDefaults() = default;

  std::string model;               ///< The model, or empty.
  boost::json::object extra_body;  ///< Any other members of the body.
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
  /// results of these requests. `defaults` are part of a request for that purpose, and the
  /// client's own `model` and `extra_body` are not: give them here.
  BatchFile(const std::string& input, const std::string& output,
            RequestDefaults defaults = RequestDefaults());

  /// How many requests the input has.
  std::size_t size() const noexcept;
  /// How many of them have a completion in the output, from this run or an earlier one.
  std::size_t succeeded() const noexcept;

  /// Runs the requests that have no completion yet, as `batch()` does, one run at a time. Each
  /// result is appended to the output and then given out, so the order is always `as_finished`;
  /// its index counts all requests of the input. Before the generator ends, the output is put in
  /// input order atomically. Throws a `std::system_error` if the output cannot be written.
  async_generator<BatchResult> run(Client client, BatchOptions options = BatchOptions());

 private:
  class Impl;
  std::shared_ptr<Impl> impl_;
};

}  // namespace cochat
