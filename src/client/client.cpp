#include <cochat/client.hpp>
#include <stdexcept>

#include "async/reader.hpp"
#include "async/single.hpp"
#include "client/call_recorder.hpp"
#include "client/embed_parts.hpp"
#include "values/embed_batches.hpp"
#include "values/token_estimate.hpp"
#include "values/view.hpp"

namespace cochat {
namespace {

namespace asio = boost::asio;

bool has_callback(const Observer& observer) noexcept {
  return observer.on_start || observer.on_attempt || observer.on_wire || observer.on_response ||
         observer.on_retry || observer.on_adapt || observer.on_drop || observer.on_first_output ||
         observer.on_usage || observer.on_end;
}

/// Awaits a function of `backend`, and holds that meanwhile.
template <class Result, class... Arguments>
asio::awaitable<Result> holding(std::shared_ptr<Backend> backend,
                                asio::awaitable<Result> (Backend::*function)(Arguments...),
                                Arguments... arguments) {
  co_return co_await ((*backend).*function)(std::move(arguments)...);
}

/// The call whose items are `T`s: chunks, vectors or one whole answer. It moves from the arguments.
template <class T, class Request>
async_generator<T> items_from(const std::shared_ptr<Backend>& backend, Request& request,
                              CallOptions& options) {
  if constexpr (std::is_same_v<T, ChatChunk>) {
    async_generator<ChatChunk> chunks = backend->stream(std::move(request), std::move(options));
    async::keep_alive(chunks, backend);
    return chunks;
  } else if constexpr (std::is_same_v<T, ChatCompletion>) {
    return async::as_generator(
        holding(backend, &Backend::complete, std::move(request), std::move(options)));
  } else {
    return client::embed_in_parts(backend, std::move(request), std::move(options));
  }
}

/// A call that has observers. The backend gets it only after they have heard of its start, since
/// they may add headers.
template <class T, class Request>
class ObservedCall final : public client::CallRecorder {
 public:
  ObservedCall(std::shared_ptr<const Observer> of_client, std::string client_model,
               std::shared_ptr<Backend> backend, Request&& request, CallOptions&& options)
      : CallRecorder(std::move(options.observer), std::move(of_client)),
        unsent_(std::make_unique<Unsent>(std::move(client_model), std::move(backend),
                                         std::move(request), std::move(options))) {}

  static async_generator<T> run(std::shared_ptr<ObservedCall> call) {
    async_generator<T> items = follow(call);
    async::on_cancel(items, [call] {
      if (!call->has_begun()) call->announce();
      call->cancel();
    });
    return items;
  }

 private:
  /// On the heap, so that it takes no memory once the backend has it.
  struct Unsent {
    std::string client_model;
    std::shared_ptr<Backend> backend;
    Request request;
    CallOptions options;
  };

  static async_generator<T> follow(std::shared_ptr<ObservedCall> call) {
    try {
      async_generator<T> source = open(call);
      COCHAT_FOR_CO_AWAIT(T&& item, source) {
        call->see(item);
        co_yield std::move(item);
      }
    } catch (...) {
      call->fail(Error::from(std::current_exception()));
      call->report_end();
      throw;
    }
    call->report_end();
  }

  void announce() {
    const Request& request = unsent_->request;
    CallStart start;
    start.operation = std::is_same_v<T, Embeddings> ? "embeddings" : "chat";
    start.is_streamed = std::is_same_v<T, ChatChunk>;
    start.model = request.model.empty() ? unsent_->client_model : request.model;
    if constexpr (std::is_same_v<Request, ChatRequest>) start.request = &request;
    start.headers = std::move(unsent_->options.headers);
    begin(start, unsent_->options.estimate_usage);
    unsent_->options.headers = std::move(start.headers);
  }

  static async_generator<T> open(const std::shared_ptr<ObservedCall>& call) {
    call->announce();
    const std::unique_ptr<Unsent> unsent = std::move(call->unsent_);
    unsent->options.observer = backend_observer(call);
    return items_from<T>(unsent->backend, unsent->request, unsent->options);
  }

  std::unique_ptr<Unsent> unsent_;
};

std::shared_ptr<const Observer> shared_if_set(Observer observer) {
  if (!has_callback(observer)) return nullptr;
  return std::make_shared<const Observer>(std::move(observer));
}

/// `start(options)` as a call that a stop token ends, and that only `on_wire` hears of.
template <class Start>
auto quiet_call(const Observer* of_client, CallOptions options, Start start) {
  const auto wire_of = [](const Observer& observer) {
    Observer wire;
    wire.on_wire = observer.on_wire;
    return wire;
  };
  const auto recorder = std::make_shared<client::CallRecorder>(
      wire_of(options.observer), of_client ? shared_if_set(wire_of(*of_client)) : nullptr);
  CallStart unheard;
  recorder->begin(unheard);
  options.observer = client::CallRecorder::backend_observer(recorder);
  std::stop_token token = options.stop_token;
  auto result = async::as_generator(start(std::move(options)));
  async::on_cancel(result, [recorder] { recorder->cancel(); });
  result.cancel_on(std::move(token));
  return async::only_item(std::move(result));
}

}  // namespace

asio::awaitable<ChatCompletion> Backend::complete(ChatRequest request, CallOptions options) {
  co_return co_await collect(stream(std::move(request), std::move(options)));
}

asio::awaitable<std::vector<ModelInfo>> Backend::list_models(CallOptions) {
  co_return std::vector<ModelInfo>();
}

asio::awaitable<void> Backend::warm_up(std::size_t) { co_return; }

asio::awaitable<Embeddings> Backend::embed(EmbedRequest, CallOptions) {
  throw values::no_embeddings_error("this backend has no embeddings");
  co_return Embeddings();  // As a coroutine, it throws when it is awaited.
}

asio::awaitable<std::int64_t> Backend::count_tokens(ChatRequest request, CallOptions) {
  co_return values::estimate_input_tokens(request);
}

Client::Client(std::shared_ptr<Backend> backend, Observer observer)
    : backend_(std::move(backend)), observer_(shared_if_set(std::move(observer))) {
  if (!backend_) throw Error(ErrorKind::invalid_request, "the backend is null");
}

const std::shared_ptr<Backend>& Client::backend() const {
  if (!backend_) throw std::logic_error("the client was moved from");
  return backend_;
}

template <class T, class Request>
async_generator<T> Client::call(Request& request, CallOptions& options) const {
  std::stop_token token = options.stop_token;
  if (!options.timeouts.total) options.timeouts.total = total_timeout_;
  using Observed = ObservedCall<T, Request>;
  async_generator<T> items =
      observer_ || has_callback(options.observer)
          ? Observed::run(std::make_shared<Observed>(observer_, model_, backend(),
                                                     std::move(request), std::move(options)))
          : items_from<T>(backend(), request, options);
  if (token.stop_possible()) items.cancel_on(std::move(token));
  return items;
}

async_generator<ChatChunk> Client::stream(ChatRequest request, CallOptions options) const {
  values::reduce_to_view(request);
  return call<ChatChunk>(request, options);
}

asio::awaitable<ChatCompletion> Client::complete(ChatRequest request, CallOptions options) const {
  values::reduce_to_view(request);
  if (observer_ || has_callback(options.observer) || options.stop_token.stop_possible()) {
    return async::only_item(call<ChatCompletion>(request, options));
  }
  if (!options.timeouts.total) options.timeouts.total = total_timeout_;
  return holding(backend(), &Backend::complete, std::move(request), std::move(options));
}

asio::awaitable<Embeddings> Client::embed(EmbedRequest request, CallOptions options) const {
  client::EmbedCall whole(std::move(request), answer_bytes_);
  return client::join_parts(call<Embeddings>(whole, options));
}

async_generator<Embeddings> Client::embed_parts(EmbedRequest request, CallOptions options) const {
  client::EmbedCall in_parts(std::move(request), std::nullopt);
  return call<Embeddings>(in_parts, options);
}

asio::awaitable<std::vector<ModelInfo>> Client::list_models(CallOptions options) const {
  return quiet_call(observer_.get(), std::move(options), [this](CallOptions quiet) {
    return holding(backend(), &Backend::list_models, std::move(quiet));
  });
}

asio::awaitable<std::int64_t> Client::count_tokens(ChatRequest request, CallOptions options) const {
  values::reduce_to_view(request);
  return quiet_call(observer_.get(), std::move(options), [&](CallOptions quiet) {
    return holding(backend(), &Backend::count_tokens, std::move(request), std::move(quiet));
  });
}

asio::awaitable<void> Client::warm_up(std::size_t calls) const {
  return holding(backend(), &Backend::warm_up, calls);
}

async_generator<ChatCompletion> Client::as_generator(ChatRequest& request,
                                                     CallOptions& options) const {
  return async::as_generator(complete(std::move(request), std::move(options)));
}

async_generator<Embeddings> Client::as_generator(EmbedRequest& request,
                                                 CallOptions& options) const {
  return async::as_generator(embed(std::move(request), std::move(options)));
}

asio::awaitable<ChatCompletion> collect(async_generator<ChatChunk> stream) {
  Accumulator answer;
  COCHAT_FOR_CO_AWAIT(const ChatChunk& chunk, stream) {
    answer.add(chunk);
  }
  co_return std::move(answer).completion();
}

}  // namespace cochat
