#include <cochat/error.hpp>
#include <cochat/tool_loop.hpp>
#include <optional>
#include <set>
#include <stop_token>
#include <utility>

#include "async/wait_for.hpp"
#include "base/errors.hpp"
#include "base/json_access.hpp"
#include "tools/call_runner.hpp"
#include "tools/compactor.hpp"
#include "tools/outbox.hpp"
#include "tools/question.hpp"
#include "tools/tool_access.hpp"
#include "values/server_calls.hpp"

namespace cochat {

namespace tools {
namespace {

void check(const Loop& loop) {
  const auto refuse = [](const std::string& why) { throw request_error(why); };
  if (!loop.chat) refuse("the tool loop's chat is null");
  if (loop.chat->n.value_or(1) != 1) refuse("the tool loop follows one choice, so n must be 1");
  if (loop.options.max_rounds < 1) refuse("max_rounds must be 1 or more");
  if (loop.options.compact_at.value_or(1) < 1) refuse("compact_at must be 1 or more");
  std::set<std::string_view> names;
  for (const Tool& tool : loop.tools) {
    const std::string& name = tool.definition().name;
    if (name.empty()) refuse("a tool has no name");
    if (!names.insert(name).second) refuse("two tools are named \"" + name + "\"");
  }
}

/// The demand for a call that a chat began with, which would never let the loop end.
class FirstChoice {
 public:
  explicit FirstChoice(const ChatRequest& chat) : choice_(chat.tool_choice) {
    if (const json::value* written = member(chat.extra, "tool_choice")) written_ = *written;
  }

  /// Once the hook has changed it, the same value is the hook's own.
  void forget_if_changed(const ChatRequest& chat) {
    if (chat.tool_choice != choice_) choice_.reset();
    const json::value* written = member(chat.extra, "tool_choice");
    if (written == nullptr || *written != written_) written_ = nullptr;
  }

  void erase_from(ChatRequest& request) const {
    if (request.tool_choice == choice_) request.tool_choice.reset();
    const json::value* written = member(request.extra, "tool_choice");
    if (written == nullptr || *written == written_) request.extra.erase("tool_choice");
  }

 private:
  std::optional<ToolChoice> choice_;
  json::value written_;
};

/// Adds the loop's tools, each in place of any of the request's own that has its name.
void add_tools(ChatRequest& request, std::span<const Tool> tools) {
  json::value* listed = request.extra.if_contains("tools");
  for (const Tool& tool : tools) {
    const std::string& name = tool.definition().name;
    std::erase_if(request.tools, [&](const ToolDefinition& own) { return own.name == name; });
    request.tools.push_back(tool.definition());
    if (items_of(listed).empty()) continue;
    json::array& own = listed->get_array();
    const auto has_name = [&](const json::value& each) {
      const json::value* function = member(&each, "function");
      return text_of(member(function != nullptr ? function : &each, "name")) == name;
    };
    own.erase(std::remove_if(own.begin(), own.end(), has_name), own.end());
  }
}

LoopEnd::Reason reason_of(const ChatCompletion& last) {
  const FinishReason finish = values::read_finish_reason(last.finish_reason().name());
  if (!last.refusal().empty() || finish == FinishReason::content_filter) return LoopEnd::refused;
  if (ended_early(finish)) return LoopEnd::cut_off;
  const bool has_media =
      !last.choices.empty() && values::has_media(last.choices.front().message.turn.items);
  return trimmed(last.text()).empty() && !has_media ? LoopEnd::empty : LoopEnd::answered;
}

/// What one round leaves for the next. Make it with `std::make_shared`: what a cancelled round
/// awaits may end after the loop's frame has.
class Rounds : public std::enable_shared_from_this<Rounds> {
 public:
  explicit Rounds(std::shared_ptr<Loop> loop)
      : loop_(std::move(loop)),
        first_choice_(*loop_->chat),
        compactor_(*loop_),
        question_(*loop_) {}

  /// Round 0 takes up the pending calls.
  async_generator<ToolEvent> run(int round) {
    const auto self = shared_from_this();
    if (round > 0 && loop_->options.before_round) {
      co_await loop_->options.before_round(round, *loop_->chat, loop_->tools);
      check(*loop_);
      first_choice_.forget_if_changed(*loop_->chat);
    }
    if (round == 0) {
      begin_writing().take_up();
    } else {
      std::optional<RetryInfo> retry;
      COCHAT_FOR_CO_AWAIT(ToolEvent&& event, ask(round, retry)) co_yield std::move(event);
      if (auto spent = loop_->ledger->take_news()) co_yield ToolEvent(round, std::move(*spent));
      if (retry) {
        writer_->discard();
        co_yield ToolEvent(round, *retry);
        co_await async::wait_for(retry->delay);
        co_return;
      }
      writer_->check();
      end.last = writer_->answer();
      end.reason = reason_of(end.last);
      has_ended = writer_->calls().empty() && !writer_->is_paused();
    }
    has_answer_ = true;
    if (writer_->calls().empty()) co_return;
    COCHAT_FOR_CO_AWAIT(ToolEvent&& event, run_calls(loop_, writer_, round, has_ended)) {
      co_yield std::move(event);
    }
    end.reason = LoopEnd::pending;  // If it has ended.
  }

  bool has_ended = false;
  LoopEnd end;

 private:
  RoundWriter& begin_writing() {
    loop_->stop.check();
    writer_ = std::make_shared<RoundWriter>(loop_->chat, loop_->options.approve != nullptr);
    return *writer_;
  }

  ChatRequest next_request() {
    ChatRequest request = values::without_messages(*loop_->chat);
    request.messages = compactor_.view();
    add_tools(request, loop_->tools);
    if (has_answer_) first_choice_.erase_from(request);
    for (Message& message : request.messages) {
      // The images of a result that was loaded from JSON would be sent where they were written.
      if (message.role == Role::tool && !message.parts.empty()) message.source = {};
    }
    return request;
  }

  bool may_retry(int round) const {
    const bool has_text = !writer_->answer().text().empty() || !writer_->answer().refusal().empty();
    return round < loop_->options.max_rounds && (!has_text || loop_->options.retry_after_text);
  }

  /// Writes an answer into the chat, or sets `retry`.
  async_generator<ToolEvent> ask(int round, std::optional<RetryInfo>& retry) {
    const auto self = shared_from_this();
    compactor_.begin_round();
    while (true) {
      ChatRequest request = next_request();
      if (const std::optional<CompactionPlan> plan = compactor_.plan(request)) {
        if (plan->cut) co_yield ToolEvent(round, SummaryInfo(std::nullopt));
        std::optional<std::string> text = co_await compactor_.apply(*plan);
        if (text) co_yield ToolEvent(round, SummaryInfo(std::move(text)));
        if (auto spent = loop_->ledger->take_news()) co_yield ToolEvent(round, std::move(*spent));
        request = next_request();
        compactor_.measure(request);
      }
      RoundWriter& writer = begin_writing();
      try {
        COCHAT_FOR_CO_AWAIT(ChatChunk&& chunk, question_.ask(std::move(request), true)) {
          writer.add(chunk);
          co_yield ToolEvent(round, std::move(chunk));
        }
        if (may_retry(round) && compactor_.note_cut(writer.answer())) {
          const Error full(ErrorKind::context_length, "the answer ran into the end of the context");
          if (retry = question_.plan_retry(full, true); retry) co_return;
        }
        writer.finish();
        compactor_.note_answer(writer.answer());
        question_ = Question(*loop_);
        co_return;
      } catch (const Error& error) {
        const bool is_mended = compactor_.note_failure(error);
        if (is_mended && !question_.has_begun()) continue;
        if (may_retry(round)) retry = question_.plan_retry(error, is_mended);
        if (!retry) throw;
        co_return;
      }
    }
  }

  std::shared_ptr<Loop> loop_;
  FirstChoice first_choice_;
  Compactor compactor_;
  Question question_;
  std::shared_ptr<RoundWriter> writer_;
  bool has_answer_ = false;
};

async_generator<ToolEvent> run_loop(std::shared_ptr<Loop> loop) {
  check(*loop);
  const GeneratorControl self = co_await this_generator;
  self.on_cancel([&loop] { loop->stop.cancel(); });
  const auto rounds = std::make_shared<Rounds>(loop);
  const int max_rounds = loop->options.max_rounds;
  int round = loop->options.approve && !pending_calls(*loop->chat).empty() ? -1 : 0;
  std::exception_ptr failure;
  try {
    while (!rounds->has_ended && round < max_rounds) {
      COCHAT_FOR_CO_AWAIT(ToolEvent&& event, rounds->run(++round)) co_yield std::move(event);
    }
  } catch (...) {
    failure = std::current_exception();
  }
  if (auto spent = loop->ledger->take_news()) co_yield ToolEvent(round, std::move(*spent));
  if (failure) std::rethrow_exception(failure);
  if (!rounds->has_ended) {
    throw Error(ErrorKind::limit, "the model was still calling tools at the limit of " +
                                      std::to_string(max_rounds) + " rounds (max_rounds)");
  }
  rounds->end.spent = loop->ledger->total();
  co_yield ToolEvent(round, std::move(rounds->end));
}

async_generator<ToolEvent> start_loop(Client client, std::shared_ptr<ChatRequest> chat,
                                      std::vector<Tool> tools, ToolLoopOptions options,
                                      std::shared_ptr<Ledger> parent) {
  const std::stop_token stop = std::exchange(options.call.stop_token, {});
  async_generator<ToolEvent> events = run_loop(std::make_shared<Loop>(
      std::move(client), std::move(chat), std::move(tools), std::move(options), StopFlag(stop),
      std::make_shared<Ledger>(std::move(parent))));
  events.cancel_on(stop);
  return events;
}

/// Has the outer loop yield each event, and goes on when its consumer has had that.
async_generator<ToolEvent> passed_up(async_generator<ToolEvent> events,
                                     std::shared_ptr<detail::CallChannel> channel) {
  const auto taken = std::make_shared<async::Wakeup>(co_await asio::this_coro::executor);
  COCHAT_FOR_CO_AWAIT(ToolEvent&& event, events) {
    channel->deadline.note_progress(Clock::now());
    if (channel->outbox && !channel->has_ended) {
      ToolProgress progress;
      progress.call = channel->call;
      progress.event = std::make_shared<const ToolEvent>(event);
      channel->outbox->add(std::move(progress), nullptr,
                           std::shared_ptr<void>(nullptr, [taken](void*) { taken->notify(); }));
      if (event.end() == nullptr) co_await taken->wait();
    }
    // The cancellation is on its way, and nothing may start before it.
    if (channel->outbox && channel->outbox->is_closed() && !channel->is_exclusive &&
        !channel->has_ended)
      detail::throw_aborted();
    co_yield std::move(event);
  }
}

}  // namespace
}  // namespace tools

async_generator<ToolEvent> run_tools(Client client, std::shared_ptr<ChatRequest> chat,
                                     std::vector<Tool> tools, ToolLoopOptions options) {
  return tools::start_loop(std::move(client), std::move(chat), std::move(tools), std::move(options),
                           nullptr);
}

asio::awaitable<LoopEnd> run_sub_agent(ToolContext call, Client client,
                                       std::shared_ptr<ChatRequest> chat, std::vector<Tool> tools,
                                       ToolLoopOptions options) {
  const std::shared_ptr<detail::CallChannel> channel = detail::ToolAccess::channel_of(call);
  async_generator<ToolEvent> events =
      tools::start_loop(std::move(client), std::move(chat), std::move(tools), std::move(options),
                        channel ? channel->ledger : nullptr);
  return collect(channel ? tools::passed_up(std::move(events), channel) : std::move(events));
}

void ToolContext::report(std::string text) const {
  const std::shared_ptr<detail::CallChannel> channel = channel_.lock();
  if (!channel) return;
  channel->deadline.note_progress(Clock::now());
  if (!channel->outbox) return;
  ToolProgress progress;
  progress.call = channel->call;
  progress.text = std::move(text);
  channel->outbox->add(std::move(progress), channel.get());
}

std::shared_ptr<void> ToolContext::pause_timeouts() const {
  const std::shared_ptr<detail::CallChannel> channel = channel_.lock();
  if (!channel) return nullptr;
  channel->deadline.pause(Clock::now());
  return {nullptr, [weak = channel_](void*) {
            if (const auto paused = weak.lock()) paused->deadline.resume(Clock::now());
          }};
}

}  // namespace cochat
