#include <cochat/client.hpp>

#include "backends/http_backend.hpp"
#include "backends/listeners.hpp"
#include "backends/single.hpp"

namespace cochat {
namespace {

namespace asio = boost::asio;
using backends::Listeners;

/// Takes the observer out of `options`. Null if nobody listens, and the call needs no stage.
std::shared_ptr<Listeners> take_listeners(const std::shared_ptr<const Observer>& of_client,
                                          CallOptions& options) {
  if (!of_client && !backends::has_callback(options.observer)) return nullptr;
  auto listeners = std::make_shared<Listeners>(of_client, std::move(options.observer));
  options.observer = listeners->for_backend();
  return listeners;
}

template <class T>
async_generator<T> overheard(async_generator<T> source, std::shared_ptr<Listeners> listeners) {
  try {
    COCHAT_FOR_CO_AWAIT(T&& item, source) {
      listeners->hear(item);
      co_yield std::move(item);
    }
  } catch (...) {
    const Error error = Error::from(std::current_exception());
    listeners->end(error.kind() == ErrorKind::cancelled ? Outcome::cancelled : Outcome::failed,
                   error);
    throw;
  }
  listeners->end(Outcome::finished);
}

/// Gives `call` its listeners and its stop token.
template <class T>
async_generator<T> supervised(async_generator<T> call, std::shared_ptr<Listeners> listeners,
                              std::stop_token token) {
  if (listeners) {
    call = overheard(std::move(call), listeners);
    detail::GeneratorState& state = detail::GeneratorAccess::state(call);
    state.on_cancel(detail::UniqueCallback([&state, listeners] {
      if (state.is_bound()) listeners->end(Outcome::cancelled);
    }));
  }
  call.cancel_on(std::move(token));
  return call;
}

// These hold the backend while it works.

asio::awaitable<ChatCompletion> complete_on(std::shared_ptr<Backend> backend, ChatRequest request,
                                            CallOptions options) {
  co_return co_await backend->complete(std::move(request), std::move(options));
}

asio::awaitable<std::vector<ModelInfo>> list_models_of(std::shared_ptr<Backend> backend,
                                                       CallOptions options) {
  co_return co_await backend->list_models(std::move(options));
}

asio::awaitable<void> warm_up_of(std::shared_ptr<Backend> backend, std::size_t calls) {
  co_await backend->warm_up(calls);
}

std::shared_ptr<const Observer> shared_if_set(Observer observer) {
  if (!backends::has_callback(observer)) return nullptr;
  return std::make_shared<const Observer>(std::move(observer));
}

}  // namespace

asio::awaitable<ChatCompletion> Backend::complete(ChatRequest request, CallOptions options) {
  co_return co_await collect(stream(std::move(request), std::move(options)));
}

asio::awaitable<std::vector<ModelInfo>> Backend::list_models(CallOptions) {
  co_return std::vector<ModelInfo>();
}

asio::awaitable<void> Backend::warm_up(std::size_t) { co_return; }

Client::Client(const asio::any_io_executor& executor, ClientConfig config)
    : observer_(shared_if_set(std::exchange(config.observer, Observer()))) {
  backend_ = backends::make_http_backend(executor, std::move(config));
}

Client::Client(std::shared_ptr<Backend> backend, Observer observer)
    : backend_(std::move(backend)), observer_(shared_if_set(std::move(observer))) {
  if (!backend_) throw Error(ErrorKind::invalid_request, "the backend is null");
}

async_generator<ChatChunk> Client::stream(ChatRequest request, CallOptions options) const {
  std::shared_ptr<Listeners> listeners = take_listeners(observer_, options);
  std::stop_token token = options.stop_token;
  async_generator<ChatChunk> chunks = backend_->stream(std::move(request), std::move(options));
  detail::GeneratorAccess::state(chunks).keep_alive(backend_);
  return supervised(std::move(chunks), std::move(listeners), std::move(token));
}

asio::awaitable<ChatCompletion> Client::complete(ChatRequest request, CallOptions options) const {
  std::shared_ptr<Listeners> listeners = take_listeners(observer_, options);
  std::stop_token token = options.stop_token;
  asio::awaitable<ChatCompletion> work =
      complete_on(backend_, std::move(request), std::move(options));
  if (!listeners && !token.stop_possible()) return work;
  return backends::only_item(
      supervised(backends::as_generator(std::move(work)), std::move(listeners), std::move(token)));
}

asio::awaitable<std::vector<ModelInfo>> Client::list_models(CallOptions options) const {
  options.observer = Observer();
  std::stop_token token = options.stop_token;
  auto models = backends::as_generator(list_models_of(backend_, std::move(options)));
  models.cancel_on(std::move(token));
  return backends::only_item(std::move(models));
}

asio::awaitable<void> Client::warm_up(std::size_t calls) const {
  return warm_up_of(backend_, calls);
}

asio::awaitable<ChatCompletion> collect(async_generator<ChatChunk> stream) {
  Accumulator answer;
  COCHAT_FOR_CO_AWAIT(const ChatChunk& chunk, stream) {
    answer.add(chunk);
  }
  co_return std::move(answer).completion();
}

}  // namespace cochat
