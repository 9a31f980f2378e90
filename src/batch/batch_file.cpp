#include <algorithm>
#include <cochat/batch_file.hpp>
#include <cochat/text.hpp>
#include <cochat/typed.hpp>
#include <exception>
#include <filesystem>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/errors.hpp"
#include "base/json_file.hpp"
#include "batch/batch_output.hpp"
#include "batch/line_reader.hpp"
#include "batch/request_line.hpp"
#include "platform/path.hpp"

namespace cochat {
namespace batching {
namespace {

OpenFile empty_copy_of(const std::string& path) {
  return {platform::open_scratch(), "a temporary copy of " + path};
}

/// Opens a file that can be read at any offset. That takes a temporary copy of a pipe.
OpenFile open_seekable(const std::string& path) {
  OpenFile file(path, Opening::read);
  if (file.is_regular()) return file;
  if (std::error_code unknown; is_directory(path_of(path), unknown)) {
    throw request_error("cannot open " + path + ": Is a directory");
  }
  OpenFile copy = empty_copy_of(path);
  for (std::string block; file.read(std::nullopt, OpenFile::block_size, block) > 0; block.clear())
    copy.write(block);
  return copy;
}

/// The requests of a JSON Lines file.
class RequestFile final : public BatchInput {
 public:
  explicit RequestFile(const std::string& path) : path_(path), file_(open_seekable(path)) {
    std::string bytes;
    file_.read(0, 2, bytes);
    if (!is_marked_utf16(bytes)) return;
    while (file_.read(bytes.size(), OpenFile::block_size, bytes) > 0) {
    }
    file_ = empty_copy_of(path);
    file_.write(decode_text(bytes));
  }

  std::string name() const override { return path_; }
  void rewind() override { lines_.emplace(file_); }
  std::size_t line() const override { return line_; }
  std::optional<json::value> next() override {
    const std::optional<FileLine> line = lines_->next();
    if (!line) return std::nullopt;
    line_ = line->number;
    try {
      return parse_json_line(line->text);
    } catch (const Error& error) {
      const std::string hint = line_ == 1 ? " (JSON Lines has one whole object on each line)" : "";
      throw Error(error.kind(), error.what() + hint);
    }
  }

 private:
  std::string path_;
  OpenFile file_;
  std::optional<LineReader> lines_;
  std::size_t line_ = 0;
};

}  // namespace
}  // namespace batching

std::vector<ChatRequest> read_requests(const std::string& path, const RequestDefaults& defaults) {
  batching::RequestFile file(path);
  file.rewind();
  std::vector<ChatRequest> requests;
  try {
    while (std::optional<batching::RequestLine> line = batching::next_request(file, defaults)) {
      requests.push_back(std::move(line->request));
    }
  } catch (const Error& error) {
    throw Error(error.kind(), path + ": " + error.what());
  }
  return requests;
}

class BatchFile::Impl {
 public:
  Impl(std::shared_ptr<BatchInput> input, const std::string& output, RequestDefaults defaults)
      : defaults_(std::move(defaults)),
        input_(std::move(input)),
        output_(*input_, output, defaults_) {}

  batching::BatchOutput& output() { return output_; }

  static async_generator<BatchResult> run(std::shared_ptr<Impl> self, Client client,
                                          BatchOptions options) {
    options.order = BatchOrder::as_finished;
    Running running;
    async_generator<BatchResult> results =
        batch(std::move(client), self->remaining(running), std::move(options));
    std::exception_ptr stop_reason;
    try {
      COCHAT_FOR_CO_AWAIT(const BatchResult& result, results) {
        const RunningRequest request = std::move(running.extract(result.index()).mapped());
        BatchResult placed = checked(request, result);
        self->output_.append(placed, request.custom_id);
        co_yield std::move(placed);
      }
    } catch (const Error&) {
      stop_reason = std::current_exception();
    }
    const std::string changes = self->output_.put_in_order();
    if (stop_reason) std::rethrow_exception(stop_reason);
    if (!changes.empty()) throw request_error(changes);
  }

 private:
  using State = batching::BatchOutput::State;
  struct RunningRequest {
    std::size_t index = 0;
    std::string custom_id;
    ChatRequest sent;
  };
  /// The requests under way, by their index in this run.
  using Running = std::unordered_map<std::size_t, RunningRequest>;

  /// `result` with its index in the input, and as a failure if its answer has the wrong form.
  static BatchResult checked(const RunningRequest& request, const BatchResult& result) {
    if (const Error* error = result.error()) {
      if (result.answer() == nullptr) return {request.index, *error};
      return {request.index, *result.answer(), result.request_id(), *error};
    }
    try {
      check_answer(result.completion(), request.sent);
    } catch (const Error& error) {
      return {request.index, result.completion(), result.request_id(), error};
    }
    return {request.index, result.completion(), result.request_id()};
  }

  /// Requests that failed before go last: many of them in a row would look like an outage.
  async_generator<ChatRequest> remaining(Running& running) const {
    std::vector<State> at_start(output_.size());
    for (std::size_t i = 0; i < at_start.size(); ++i) at_start[i] = output_.entry(i).state;
    std::size_t count = 0;
    for (int pass = 0; pass < 2; ++pass) {
      const State wanted = pass == 0 ? State::missing : State::failed;
      auto left = std::count(at_start.begin(), at_start.end(), wanted);
      input_->rewind();
      for (std::size_t index = 0; left > 0; ++index) {
        batching::RequestLine parsed = read_again(index);
        if (at_start[index] != wanted) continue;
        --left;
        running[count++] = {index, std::move(parsed.custom_id), parsed.request};
        co_yield std::move(parsed.request);
      }
    }
  }

  batching::RequestLine read_again(std::size_t index) const {
    try {
      std::optional<batching::RequestLine> parsed = batching::next_request(*input_, defaults_);
      if (parsed && parsed->hash == output_.entry(index).request_hash) return std::move(*parsed);
    } catch (const Error&) {
      // The line was good when it was first read.
    }
    throw request_error(input_->name() + " changed during the batch");
  }

  RequestDefaults defaults_;
  std::shared_ptr<BatchInput> input_;
  batching::BatchOutput output_;
};

BatchFile::BatchFile(const std::string& input, const std::string& output, RequestDefaults defaults)
    : BatchFile(std::make_shared<batching::RequestFile>(input), output, std::move(defaults)) {}

BatchFile::BatchFile(std::shared_ptr<BatchInput> input, const std::string& output,
                     RequestDefaults defaults)
    : impl_(std::make_shared<Impl>(std::move(input), output, std::move(defaults))) {}

std::size_t BatchFile::size() const noexcept { return impl_->output().size(); }

std::size_t BatchFile::succeeded() const noexcept { return impl_->output().succeeded(); }

void BatchFile::put_in_order() {
  const std::string changes = impl_->output().put_in_order();
  if (!changes.empty()) throw request_error(changes);
}

async_generator<BatchResult> BatchFile::run(Client client, BatchOptions options) {
  std::stop_token stop = std::exchange(options.call.stop_token, {});
  async_generator<BatchResult> results = Impl::run(impl_, std::move(client), std::move(options));
  results.cancel_on(std::move(stop));
  return results;
}

}  // namespace cochat
