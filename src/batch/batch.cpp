#include <chrono>
#include <cochat/batch.hpp>
#include <cochat/output_error.hpp>
#include <exception>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>

#include "async/task_group.hpp"
#include "base/errors.hpp"
#include "batch/batch_schedule.hpp"

namespace cochat {
namespace batching {
namespace {

/// Does what a `BatchSchedule` decides.
class BatchRun {
 public:
  BatchRun(const asio::any_io_executor& executor, Client client,
           async_generator<ChatRequest> requests, BatchOptions options)
      : client_(std::move(client)),
        requests_(std::move(requests)),
        options_(std::move(options)),
        schedule_(options_),
        tasks_(executor) {}

  BatchSchedule& schedule() { return schedule_; }
  async::TaskGroup& tasks() { return tasks_; }

  void advance() {
    if (options_.call.stop_token.stop_requested()) {
      tasks_.cancel();
      return schedule_.cancel();
    }
    while (true) {
      if (!is_fetching_ && schedule_.wants_request()) tasks_.spawn(fetch());
      std::optional<BatchJob> job = schedule_.next_job(Clock::now());
      if (!job) return;
      tasks_.spawn(call(std::move(*job)));
    }
  }

 private:
  /// A task of its own, so that a slow source does not hold results back.
  async::TaskGroup::Task fetch() {
    is_fetching_ = true;
    try {
      if (std::optional<ChatRequest> request = co_await requests_.next()) {
        schedule_.add(std::move(*request));
      } else {
        schedule_.end_input();
      }
    } catch (...) {
      schedule_.stop(std::current_exception());
    }
    is_fetching_ = false;
  }

  async::TaskGroup::Task call(BatchJob job) {
    std::string request_id;
    CallOptions options = options_.call;
    if (job.is_probe) options.max_retries = 0;
    options.observer.on_response = [&request_id,
                                    next = options.observer.on_response](const ResponseInfo& head) {
      request_id = head.request_id;
      if (next) next(head);
    };
    std::optional<BatchResult> result;
    try {
      ChatCompletion completion = co_await client_.complete(job.request, std::move(options));
      result.emplace(job.index, std::move(completion), std::move(request_id));
    } catch (const OutputError& error) {
      result.emplace(job.index, error.answer(), std::move(request_id), error);
    } catch (...) {
      result.emplace(job.index, Error::from(std::current_exception()));
    }
    if (result->error() != nullptr && options_.call.stop_token.stop_requested()) co_return;
    schedule_.finish(std::move(job), std::move(*result), Clock::now());
  }

  Client client_;
  async_generator<ChatRequest> requests_;
  BatchOptions options_;
  BatchSchedule schedule_;
  bool is_fetching_ = false;
  async::TaskGroup tasks_;
};

async_generator<BatchResult> run_batch(Client client, async_generator<ChatRequest> requests,
                                       BatchOptions options) {
  const GeneratorControl self = co_await this_generator;
  const std::stop_token stop = options.call.stop_token;
  BatchRun run(self.executor(), std::move(client), std::move(requests), std::move(options));
  self.on_cancel([&run] { run.tasks().cancel(); });
  // Cancelling this generator would lose the answers that wait behind a slow call.
  const std::stop_callback on_stop(stop, [&run] { run.tasks().wake(); });
  BatchSchedule& schedule = run.schedule();
  for (run.advance(); !schedule.is_done(); run.advance()) {
    if (std::optional<BatchResult> result = schedule.take()) {
      co_yield std::move(*result);
    } else {
      co_await run.tasks().wait(schedule.next_probe());
    }
  }
  if (schedule.stop_reason()) std::rethrow_exception(schedule.stop_reason());
}

}  // namespace
}  // namespace batching

BatchResult::BatchResult(std::size_t index, ChatCompletion completion, std::string request_id)
    : index_(index), answer_(std::move(completion)), request_id_(std::move(request_id)) {}

BatchResult::BatchResult(std::size_t index, const Error& error)
    : index_(index), error_(error), request_id_(error.details().request_id) {}

BatchResult::BatchResult(std::size_t index, ChatCompletion answer, std::string request_id,
                         const Error& error)
    : index_(index),
      answer_(std::move(answer)),
      error_(error),
      request_id_(std::move(request_id)) {}

const ChatCompletion& BatchResult::completion() const {
  if (const Error* failure = error()) throw Error(*failure);
  return *answer_;
}

async_generator<BatchResult> batch(Client client, async_generator<ChatRequest> requests,
                                   BatchOptions options) {
  if (options.concurrency == 0) {
    throw request_error("a batch's concurrency must be at least 1");
  }
  return batching::run_batch(std::move(client), std::move(requests), std::move(options));
}

}  // namespace cochat
