#include <fcntl.h>

#include <cochat/json.hpp>
#include <cochat/recording.hpp>
#include <mutex>

#include "base/errors.hpp"
#include "base/open_file.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "policy/client_access.hpp"
#include "recording/recorded_call.hpp"
#include "recording/request_form.hpp"

namespace cochat {

namespace recording {
namespace {

/// A recording that is open for more lines. Thread-safe.
class RecordingFile {
 public:
  explicit RecordingFile(const std::string& path) try
      : file_(path, O_RDWR | O_APPEND | O_CREAT, 0600) {
    if (file_.is_regular()) {
      check_start();
      file_.end_line();
    }
    add(std::string(header_line));
  } catch (const std::system_error& error) {
    throw request_error(error.what());
  }

  void add(std::string line) {
    const std::lock_guard lock(mutex_);
    file_.write(line += '\n');
  }

 private:
  void check_start() const {
    std::string start;
    file_.read(0, OpenFile::block_size, start);
    const std::string_view text = trimmed(without_byte_order_mark(start));
    if (text.empty() && start.size() < OpenFile::block_size) return;
    try {
      if (!is_marked_utf16(text) &&
          is_header(parse_json(text.substr(0, text.find_first_of("\r\n")))))
        return;
    } catch (const Error&) {
      // It is not JSON, or of another version.
    }
    throw request_error(file_.path() + " exists, and its line 1 is not that of a recording which " +
                        "this program can add to; choose another name");
  }

  OpenFile file_;
  std::mutex mutex_;
};

/// One call on its way into the file. If it is destroyed before its end, it was cancelled.
class Entry {
 public:
  Entry(RecordingFile& file, std::string operation, json::object request) : file_(&file) {
    call.operation = std::move(operation);
    call.request = std::move(request);
  }
  Entry(const Entry&) = delete;
  Entry& operator=(const Entry&) = delete;

  ~Entry() {
    if (file_ == nullptr) return;
    call.cancelled_after_ms =
        std::chrono::ceil<std::chrono::milliseconds>(Clock::now() - start_).count();
    try {
      write();
    } catch (const std::exception&) {
      // Nobody waits for this call, and the next one will meet the same failure.
    }
  }

  void write() { std::exchange(file_, nullptr)->add(to_line(std::move(call))); }

  void fail(const std::exception_ptr& failure) {
    const Error error = Error::from(failure);
    if (error.kind() == ErrorKind::cancelled) return;
    call.error = error;
    write();
  }

  RecordedCall call;

 private:
  RecordingFile* file_;
  Clock::time_point start_ = Clock::now();
};

class Recorder final : public Backend {
 public:
  struct Config {
    std::string path;
    std::string client_model;
  };

  Recorder(std::shared_ptr<Backend> inner, Config config)
      : inner_(std::move(inner)),
        file_(config.path),
        client_model_(std::move(config.client_model)) {}

  async_generator<ChatChunk> stream(ChatRequest request, CallOptions options) override {
    Entry entry(file_, "chat", form_of(request));
    try {
      COCHAT_FOR_CO_AWAIT(ChatChunk&& chunk,
                          inner_->stream(std::move(request), std::move(options))) {
        entry.call.chunks.push_back(chunk);
        co_yield std::move(chunk);
      }
    } catch (...) {
      entry.fail(std::current_exception());
      throw;
    }
    entry.write();
  }

  asio::awaitable<ChatCompletion> complete(ChatRequest request, CallOptions options) override {
    json::object form = form_of(request);
    return whole("chat", std::move(form), inner_->complete(std::move(request), std::move(options)));
  }

  asio::awaitable<Embeddings> embed(EmbedRequest request, CallOptions options) override {
    json::object form = form_of(request);
    return whole("embeddings", std::move(form),
                 inner_->embed(std::move(request), std::move(options)));
  }

  asio::awaitable<std::int64_t> count_tokens(ChatRequest request, CallOptions options) override {
    json::object form = form_of(request);
    return whole("count_tokens", std::move(form),
                 inner_->count_tokens(std::move(request), std::move(options)));
  }

  asio::awaitable<std::vector<ModelInfo>> list_models(CallOptions options) override {
    return whole("list_models", {}, inner_->list_models(std::move(options)));
  }

  asio::awaitable<void> warm_up(std::size_t calls) override { return inner_->warm_up(calls); }

 private:
  template <class Request>
  json::object form_of(const Request& request) const {
    json::object form = stored_form(request);
    if (!client_model_.empty()) form.emplace("model", client_model_);
    return form;
  }

  static void keep(RecordedCall& call, const ChatCompletion& whole) {
    call.chunks = whole.to_chunks();
  }
  static void keep(RecordedCall& call, const Embeddings& vectors) { call.embeddings = vectors; }
  static void keep(RecordedCall& call, std::int64_t tokens) { call.tokens = tokens; }
  static void keep(RecordedCall& call, const std::vector<ModelInfo>& all) { call.models = all; }

  template <class Result>
  asio::awaitable<Result> whole(std::string operation, json::object form,
                                asio::awaitable<Result> work) {
    Entry entry(file_, std::move(operation), std::move(form));
    Result result{};
    try {
      result = co_await std::move(work);
    } catch (...) {
      entry.fail(std::current_exception());
      throw;
    }
    keep(entry.call, result);
    entry.write();
    co_return result;
  }

  std::shared_ptr<Backend> inner_;
  RecordingFile file_;
  std::string client_model_;
};

}  // namespace
}  // namespace recording

Client with_recording(Client inner, const std::string& path) {
  recording::Recorder::Config config{path, detail::ClientAccess::model_of(inner)};
  return detail::ClientAccess::wrap<recording::Recorder>(std::move(inner), std::move(config));
}

}  // namespace cochat
