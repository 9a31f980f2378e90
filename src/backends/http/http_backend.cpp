#include <boost/asio/as_tuple.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/steady_timer.hpp>
#include <cochat/client.hpp>
#include <cochat/output_error.hpp>

#include "async/single.hpp"
#include "async/task_group.hpp"
#include "backends/http/chat_job.hpp"
#include "backends/http/http_call.hpp"
#include "backends/http/plain_jobs.hpp"
#include "backends/http/secrets.hpp"
#include "base/footprint.hpp"
#include "values/server_calls.hpp"
#include "values/usage_report.hpp"

namespace cochat::backends {
namespace {

/// An answer that is whole, and only misses its schema, stays with its error.
[[noreturn]] void throw_with_answer(const Error& error, ChatCompletion answer) {
  if (answer.finish_reason().name() != "schema_enforcement_failed") throw Error(error);
  OutputError misfit(OutputError::mismatch, "");
  static_cast<Error&>(misfit) = error;
  throw OutputError(std::move(misfit), std::move(answer));
}

class HttpBackend final : public Backend, public std::enable_shared_from_this<HttpBackend> {
 public:
  HttpBackend(const asio::any_io_executor& executor, ClientConfig config)
      : upstream_(executor, std::move(config)) {}

  std::string address() const { return upstream_.endpoint.usual().url.host_and_port(); }
  Secrets secrets() const { return {upstream_.endpoint.usual(), upstream_.config}; }

  async_generator<ChatChunk> stream(ChatRequest request, CallOptions options) override {
    return call(ChatJob(std::move(request), wire::Operation::stream), std::move(options));
  }

  asio::awaitable<ChatCompletion> complete(ChatRequest request, CallOptions options) override {
    Accumulator answer(upstream_.config.limits.answer_bytes);
    bool has_server_tool = false;
    try {
      COCHAT_FOR_CO_AWAIT(
          const ChatChunk& chunk,
          call(ChatJob(std::move(request), wire::Operation::complete), std::move(options))) {
        answer.add(chunk);
        has_server_tool |= values::has_server_call(chunk.items());
      }
    } catch (const Error& error) {
      throw_with_answer(with_detail(error, &ErrorDetails::follows_server_tool, has_server_tool),
                        std::move(answer).completion());
    }
    co_return std::move(answer).completion();
  }

  asio::awaitable<Embeddings> embed(EmbedRequest request, CallOptions options) override {
    Embeddings all;
    if (request.texts.empty()) co_return all;
    async_generator<Embeddings> batches =
        call(EmbedJob(std::move(request), upstream_.config.limits), std::move(options));
    COCHAT_FOR_CO_AWAIT(Embeddings&& batch, batches) {
      all.model = std::move(batch.model);
      std::ranges::move(batch.vectors, std::back_inserter(all.vectors));
      values::add_usage(all.usage, batch.usage);
    }
    co_return all;
  }

  asio::awaitable<std::vector<ModelInfo>> list_models(CallOptions options) override {
    std::vector<ModelInfo> all;
    if (upstream_.dialect.paths.list_models.empty()) co_return all;
    COCHAT_FOR_CO_AWAIT(std::vector<ModelInfo>&& page, call(ModelsJob(), std::move(options))) {
      std::ranges::move(page, std::back_inserter(all));
    }
    co_return all;
  }

  asio::awaitable<std::int64_t> count_tokens(ChatRequest request, CallOptions options) override {
    if (upstream_.dialect.paths.count.empty()) {
      return Backend::count_tokens(std::move(request), std::move(options));
    }
    auto count = [chat = std::move(request)](const Endpoint& endpoint,
                                             const Headers& headers) mutable {
      return endpoint.chat(std::move(chat), headers, wire::Operation::count).request;
    };
    return async::only_item(
        call(ValueJob(std::move(count), upstream_.dialect.decode_count), std::move(options)));
  }

  asio::awaitable<void> warm_up(std::size_t calls) override {
    const PoolConfig& pool = upstream_.config.pool;
    calls = std::min(calls, pool.max_connections.value_or(calls));
    if (calls > pool.max_idle) {
      // The first connection tells how many calls fit on those that may be kept.
      if (pool.max_idle > 0) co_await async::in_series(reserve_all(1));
      const std::size_t each = upstream_.http.calls_per_connection(upstream_.endpoint.usual());
      calls = std::min(calls, pool.max_idle * each);
    }
    co_await async::in_series(reserve_all(calls));
  }

 private:
  asio::awaitable<std::size_t> reserve_all(std::size_t calls) {
    // Each place is held until all are ready, or one connection would serve for all.
    std::vector<std::shared_ptr<void>> places;
    async::TaskGroup tasks(co_await asio::this_coro::executor);
    for (std::size_t i = 0; i < calls; ++i) tasks.spawn(reserve(shared_from_this(), places));
    while (tasks.size() > 0) co_await tasks.wait();
    tasks.rethrow_failure();
    co_return places.size();
  }

  /// Its errors say that nothing was sent, so that a router tries an upstream of another dialect.
  template <class Job>
  transport::Request first_request(Job& job, CallOptions& options) try {
    if (options.api_key) {
      options.headers = upstream_.endpoint_for(options).with_key(*options.api_key, options.headers);
    }
    return job.take_request(upstream_, options);
  } catch (const Error& error) {
    throw with_detail(error, &ErrorDetails::was_sent, false);
  }

  /// The one coroutine of a call. All that follows a wait is plain code with no I/O.
  template <class Job>
  async_generator<typename Job::Item> call(Job job, CallOptions options) {
    const GeneratorControl self = co_await this_generator;
    transport::Request request = first_request(job, options);
    HttpCall steps(upstream_, std::move(request), options, self);
    while (true) {
      std::chrono::milliseconds delay{};
      try {
        steps.charge_request(job);
        co_await steps.send();
        steps.check_response();
        job.accept();
        // Outside the frame, it takes no memory while many calls wait for their first byte.
        using Decoder = decltype(job.make_decoder(upstream_, nullptr));
        const std::unique_ptr<Decoder> decoder(
            new Decoder(job.make_decoder(upstream_, steps.memory())));
        typename Job::Item item{};
        while (true) {
          while (steps.next(*decoder, item)) co_yield std::move(item);
          if (decoder->is_complete()) break;
          note_first_local(self);
          note_use(item);
          co_await steps.async_wait();
          steps.waited();
        }
        steps.finish(self.executor());
        if (!job.has_more()) co_return;
        steps.go_on(job.take_request(upstream_, options));
        continue;
      } catch (...) {
        const Error error = steps.end_attempt(std::current_exception());
        if (steps.renew_key(error) || steps.adapt(job, error)) continue;
        delay = steps.plan_retry(job.with_refusals(error));
      }
      // The wait ends early if the total timeout passes, which the next attempt then reports.
      asio::steady_timer timer(co_await asio::this_coro::executor, delay);
      co_await timer.async_wait(asio::as_tuple(asio::deferred));
    }
  }

  /// It holds the backend, since a cancelled task ends after `warm_up()` does.
  static async::TaskGroup::Task reserve(std::shared_ptr<HttpBackend> backend,
                                        std::vector<std::shared_ptr<void>>& places) {
    Upstream& upstream = backend->upstream_;
    const GeneratorControl self = co_await this_generator;
    PhaseTimer timer(self, Timeouts(), upstream.config.timeouts);
    try {
      std::shared_ptr<void> place =
          co_await upstream.http.reserve(upstream.endpoint.usual(), timer);
      places.push_back(std::move(place));
    } catch (...) {
      throw timer.explain(std::current_exception());
    }
  }

  Upstream upstream_;
};

}  // namespace

}  // namespace cochat::backends

cochat::Client::Client(const boost::asio::any_io_executor& executor, ClientConfig config)
    : Client(std::make_shared<backends::HttpBackend>(executor, config), config.observer) {
  total_timeout_ = config.timeouts.total;
  max_retries_ = config.max_retries;
  answer_bytes_ = config.limits.answer_bytes;
  model_ = std::move(config.model);
  const auto& http = static_cast<const backends::HttpBackend&>(*backend_);
  address_ = http.address();
  secrets_ = std::make_shared<const std::vector<std::string>>(http.secrets().all());
}
