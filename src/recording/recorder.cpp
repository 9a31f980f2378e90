#include <boost/algorithm/string/replace.hpp>
#include <cochat/recording.hpp>

#include "base/redaction.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "policy/client_access.hpp"
#include "recording/recording_file.hpp"
#include "recording/request_form.hpp"

namespace cochat {

namespace recording {
namespace {

/// One call on its way into the file. If it is destroyed before its end, it was cancelled.
class Entry {
 public:
  Entry(RecordingFile& file, std::string operation, json::object request,
        std::vector<std::string> secrets)
      : file_(&file), secrets_(std::move(secrets)) {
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

  /// A tool may have read a key from the environment. A short one, such as "none", is a
  /// placeholder.
  void write() {
    std::string line = to_line(std::move(call));
    for (const std::string& secret : secrets_) {
      if (secret.size() >= 12) boost::algorithm::replace_all(line, secret, std::string(redacted));
    }
    std::exchange(file_, nullptr)->add(std::move(line));
  }

  void fail(const std::exception_ptr& failure) {
    const Error error = Error::from(failure);
    if (error.kind() == ErrorKind::cancelled) return;
    call.error = error;
    write();
  }

  RecordedCall call;

 private:
  RecordingFile* file_;
  std::vector<std::string> secrets_;
  Clock::time_point start_ = Clock::now();
};

class Recorder final : public Backend {
 public:
  Recorder(std::shared_ptr<Backend> inner, Client client, const std::string& path)
      : inner_(std::move(inner)),
        client_(std::move(client)),
        file_(path, detail::ClientAccess::max_retries_of(client_)) {}

  async_generator<ChatChunk> stream(ChatRequest request, CallOptions options) override {
    Entry entry(file_, "chat", form_of(request), secrets_of(options));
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
    return whole("chat", &Backend::complete, std::move(options), std::move(request));
  }

  asio::awaitable<Embeddings> embed(EmbedRequest request, CallOptions options) override {
    return whole("embeddings", &Backend::embed, std::move(options), std::move(request));
  }

  asio::awaitable<std::int64_t> count_tokens(ChatRequest request, CallOptions options) override {
    return whole("count_tokens", &Backend::count_tokens, std::move(options), std::move(request));
  }

  asio::awaitable<std::vector<ModelInfo>> list_models(CallOptions options) override {
    return whole("list_models", &Backend::list_models, std::move(options));
  }

  asio::awaitable<void> warm_up(std::size_t calls) override { return inner_->warm_up(calls); }

 private:
  template <class Request>
  json::object form_of(const Request& request) const {
    json::object form = stored_form(request);
    const std::string& model = detail::ClientAccess::model_of(client_);
    if (!model.empty()) form.emplace("model", model);
    return form;
  }
  static json::object form_of() { return {}; }

  std::vector<std::string> secrets_of(const CallOptions& options) const {
    const auto& of_client = detail::ClientAccess::secrets_of(client_);
    std::vector<std::string> secrets = of_client ? *of_client : std::vector<std::string>();
    if (options.api_key) secrets.push_back(*options.api_key);
    for (const auto& [name, value] : options.headers) {
      if (is_secret_name(name)) secrets.push_back(value.substr(value.rfind(' ') + 1));
    }
    return secrets;
  }

  static void keep(RecordedCall& call, const ChatCompletion& whole) {
    call.chunks = whole.to_chunks();
  }
  static void keep(RecordedCall& call, const Embeddings& vectors) { call.embeddings = vectors; }
  static void keep(RecordedCall& call, std::int64_t tokens) { call.tokens = tokens; }
  static void keep(RecordedCall& call, const std::vector<ModelInfo>& all) { call.models = all; }

  template <class Result, class... Parameters, class... Request>
  asio::awaitable<Result> whole(std::string operation,
                                asio::awaitable<Result> (Backend::*function)(Parameters...),
                                CallOptions options, Request... request) {
    Entry entry(file_, std::move(operation), form_of(request...), secrets_of(options));
    Result result{};
    try {
      result = co_await ((*inner_).*function)(std::move(request)..., std::move(options));
    } catch (...) {
      entry.fail(std::current_exception());
      throw;
    }
    keep(entry.call, result);
    entry.write();
    co_return result;
  }

  std::shared_ptr<Backend> inner_;
  Client client_;  // For its settings.
  RecordingFile file_;
};

}  // namespace
}  // namespace recording

Client with_recording(Client inner, const std::string& path) {
  return detail::ClientAccess::wrap<recording::Recorder>(inner, inner, path);
}

}  // namespace cochat
