#include "backends/http_backend.hpp"

#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "backends/http_call.hpp"
#include "backends/single.hpp"
#include "protocol/model_list.hpp"

namespace cochat::backends {
namespace {

namespace asio = boost::asio;

/// The wait ends early if the total timeout passes, which the next attempt then reports.
asio::awaitable<void> back_off(std::chrono::milliseconds delay) {
  asio::steady_timer timer(co_await asio::this_coro::executor, delay);
  co_await timer.async_wait(asio::as_tuple(asio::use_awaitable));
}

class HttpBackend final : public Backend, public std::enable_shared_from_this<HttpBackend> {
 public:
  HttpBackend(const asio::any_io_executor& executor, ClientConfig config)
      : upstream_(executor, std::move(config)) {}

  async_generator<ChatChunk> stream(ChatRequest request, CallOptions options) override {
    return chat(std::move(request), std::move(options), true);
  }

  asio::awaitable<ChatCompletion> complete(ChatRequest request, CallOptions options) override {
    Accumulator answer(upstream_.config.limits.answer_bytes);
    COCHAT_FOR_CO_AWAIT(const ChatChunk& chunk,
                        chat(std::move(request), std::move(options), false)) {
      answer.add(chunk);
    }
    co_return std::move(answer).completion();
  }

  asio::awaitable<std::vector<ModelInfo>> list_models(CallOptions options) override {
    return only_item(models(std::move(options)));
  }

  asio::awaitable<void> warm_up(std::size_t calls) override {
    const PoolConfig& pool = upstream_.config.pool;
    calls = std::min({calls, pool.max_idle, pool.max_connections.value_or(calls)});
    const asio::any_io_executor executor = co_await asio::this_coro::executor;
    std::vector<async_generator<transport::Lease>> connecting;
    for (std::size_t i = 0; i < calls; ++i) {
      detail::GeneratorState& state =
          detail::GeneratorAccess::state(connecting.emplace_back(connect()));
      state.keep_alive(shared_from_this());  // A cancelled one ends after this coroutine does.
      state.bind(executor);
      state.poll();
    }
    // Each lease is held until all are open, or one connection would serve for all.
    std::vector<transport::Lease> open;
    for (async_generator<transport::Lease>& each : connecting) {
      std::optional<transport::Lease> lease = co_await each.next();
      open.emplace_back(std::move(lease.value())).keep();
    }
  }

 private:
  async_generator<ChatChunk> chat(ChatRequest request, CallOptions options, bool is_streamed) {
    detail::GeneratorState* const generator = co_await detail::this_generator;
    const std::size_t choices = protocol::requested_choices(request, upstream_.config.extra_body);
    transport::Request http =
        upstream_.endpoint.chat(std::move(request), options.headers, is_streamed);
    HttpCall call(upstream_, std::move(http), std::move(options), *generator);
    while (true) {
      std::chrono::milliseconds delay{};
      try {
        co_await call.send();
        call.check_response();
        call.expect_answer(choices);
        ChatChunk chunk;
        while (true) {
          while (call.next(chunk)) co_yield std::move(chunk);
          if (call.is_complete()) co_return call.finish();
          call.read_completed(co_await call.async_read());
        }
      } catch (...) {
        delay = call.plan_retry(std::current_exception());
      }
      co_await back_off(delay);
    }
  }

  async_generator<std::vector<ModelInfo>> models(CallOptions options) {
    detail::GeneratorState* const generator = co_await detail::this_generator;
    transport::Request http = upstream_.endpoint.models(options.headers);
    HttpCall call(upstream_, std::move(http), std::move(options), *generator);
    while (true) {
      std::chrono::milliseconds delay{};
      try {
        co_await call.send();
        call.check_response();
        const std::string text = co_await call.read_text();
        std::vector<ModelInfo> all;
        for (const auto& listed : protocol::decode_model_list(text, upstream_.config.limits)) {
          ModelInfo& model = all.emplace_back(listed.id);
          model.owned_by = listed.owned_by;
          model.created = listed.created;
        }
        co_yield std::move(all);
        co_return;
      } catch (...) {
        delay = call.plan_retry(std::current_exception());
      }
      co_await back_off(delay);
    }
  }

  async_generator<transport::Lease> connect() {
    detail::GeneratorState* const generator = co_await detail::this_generator;
    transport::Deadlines deadlines(
        generator->executor(), Timeouts(), upstream_.config.timeouts,
        [generator] { generator->interrupt(); }, nullptr);
    try {
      transport::Lease lease =
          co_await upstream_.http.connect(upstream_.endpoint.usual(), deadlines);
      co_yield std::move(lease);
    } catch (const boost::system::system_error& error) {
      if (error.code() != asio::error::operation_aborted) throw;
      throw deadlines.error();
    }
  }

  Upstream upstream_;
};

}  // namespace

std::shared_ptr<Backend> make_http_backend(const asio::any_io_executor& executor,
                                           ClientConfig config) {
  return std::make_shared<HttpBackend>(executor, std::move(config));
}

}  // namespace cochat::backends
