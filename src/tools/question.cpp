#include "tools/question.hpp"

#include "base/callbacks.hpp"
#include "policy/client_access.hpp"
#include "values/server_calls.hpp"

namespace cochat::tools {
namespace {

/// The model that answered counts, not the one asked for: that may be an alias or a router.
Spending spending_of(const CallEnd& end, const std::string& asked, const PriceTable* prices) {
  if (!end.usage) return {std::nullopt, std::nullopt};
  static const PriceTable built_in = PriceTable::built_in();
  const PriceTable& table = prices != nullptr ? *prices : built_in;
  return {end.usage, table.cost(end.model.empty() ? asked : end.model, *end.usage)};
}

}  // namespace

Question::Question(const Loop& loop)
    : loop_(&loop),
      attempts_(loop.options.call.max_retries.value_or(
          detail::ClientAccess::max_retries_of(loop.client))) {}

async_generator<ChatChunk> Question::watch(async_generator<ChatChunk> chunks,
                                           std::shared_ptr<Try> seen) {
  COCHAT_FOR_CO_AWAIT(ChatChunk&& chunk, chunks) {
    seen->has_begun = seen->has_begun || policy::is_part_of_answer(chunk);
    seen->has_server_tool = seen->has_server_tool || values::has_server_call(chunk.items());
    co_yield std::move(chunk);
  }
}

async_generator<ChatChunk> Question::ask(ChatRequest request, bool goes_on) {
  CallOptions options = loop_->options.call;
  options.cache_prompt = goes_on;
  if (!deadlines_) {
    Timeouts of_client;
    of_client.total = detail::ClientAccess::total_timeout_of(loop_->client);
    deadlines_.emplace(options.timeouts, of_client, Clock::now());
  }
  options.observer.on_end =
      [ledger = loop_->ledger, prices = loop_->options.prices, tell = options.observer.on_end,
       model = request.model.empty() ? detail::ClientAccess::model_of(loop_->client)
                                     : request.model](const CallEnd& end) {
        if (end.usage || end.outcome == Outcome::finished) {
          ledger->add(spending_of(end, model, prices.get()));
        }
        if (tell) tell(end);
      };
  latest_ = std::make_shared<Try>();
  async_generator<ChatChunk> answer =
      watch(loop_->client.stream(std::move(request), std::move(options)), latest_);
  if (loop_->options.stage) return loop_->options.stage(std::move(answer));
  return answer;
}

std::optional<RetryInfo> Question::plan_retry(const Error& error, bool is_mended) {
  const bool is_broken =
      error.kind() == ErrorKind::truncated || (has_begun() && error.kind() == ErrorKind::malformed);
  const bool client_has_retried = !has_begun() && error.retryable();
  if (latest_->has_server_tool || (client_has_retried && !is_mended)) return std::nullopt;

  ErrorDetails details = error.details();
  if (is_broken) details.retryable = details.retryable.value_or(true);
  if (is_mended) {
    details.retryable = true;
    details.retry_after = std::chrono::milliseconds(0);
  }
  std::optional<RetryInfo> retry =
      attempts_.plan_retry(Error(error.kind(), error.what(), std::move(details)),
                           deadlines_->time_left(Clock::now()), policy::random_jitter());
  if (!retry) return retry;
  retry->error = error;
  call_back(loop_->options.call.observer.on_retry, *retry);
  return retry;
}

bool is_too_long(const Error& error) {
  return error.kind() == ErrorKind::context_length ||
         std::ranges::any_of(error.details().routes, is_too_long, &RouteFailure::error);
}

}  // namespace cochat::tools
