#include <algorithm>
#include <boost/asio/deferred.hpp>
#include <boost/asio/steady_timer.hpp>
#include <cochat/detail/wakeup.hpp>
#include <cochat/dry_run.hpp>
#include <cstdint>
#include <deque>
#include <limits>
#include <mutex>
#include <optional>
#include <utility>

#include "backends/dry_run/words.hpp"

namespace cochat {

struct DryRunGate::State {
  std::mutex mutex;
  bool is_released = false;
  std::vector<detail::Wakeup*> waiting;
};

DryRunGate::DryRunGate() : state_(std::make_shared<State>()) {}

void DryRunGate::release() const {
  const std::lock_guard lock(state_->mutex);
  state_->is_released = true;
  for (detail::Wakeup* wakeup : state_->waiting) wakeup->notify();
}

struct DryRunBackend::State {
  explicit State(DryRunConfig config) : config(std::move(config)) {}

  const DryRunConfig config;
  std::mutex mutex;  // Guards the rest, and each call's outcome.
  std::deque<std::shared_ptr<DryRunCall>> calls;
  std::size_t call_count = 0;
  std::size_t cancelled_count = 0;
};

/// Plays one reply, and keeps the record of its call.
class detail::DryRunPlayer {
 public:
  static async_generator<ChatChunk> play(std::shared_ptr<DryRunBackend::State> backend,
                                         ChatRequest request);

  DryRunPlayer(DryRunBackend::State& backend, ChatRequest request) : backend_(backend) {
    call_->request = std::move(request);
    const std::string& model = call_->request.model;
    blank_.set_id("chatcmpl-dry-run").set_model(model.empty() ? backend.config.model : model);
    const std::lock_guard lock(backend.mutex);
    number_ = backend.call_count++;
    backend.calls.push_back(call_);
    if (backend.calls.size() > backend.config.max_recorded_calls) backend.calls.pop_front();
  }
  DryRunPlayer(const DryRunPlayer&) = delete;
  DryRunPlayer& operator=(const DryRunPlayer&) = delete;
  ~DryRunPlayer() {
    const std::lock_guard lock(backend_.mutex);
    call_->outcome = outcome_;
    if (outcome_ == Outcome::cancelled) ++backend_.cancelled_count;
  }

 private:
  const ChatRequest& request() const { return call_->request; }
  int choices() const { return request().n.value_or(1); }

  DryRunReply choose_reply() {
    outcome_ = Outcome::failed;
    if (choices() < 1 || choices() > 128) {
      ErrorDetails details;
      details.param = "n";
      throw Error(ErrorKind::invalid_request, "n must be from 1 to 128", details);
    }
    const DryRunConfig& config = backend_.config;
    const bool is_scripted = number_ < config.script.size();
    DryRunReply reply = is_scripted    ? config.script[number_]
                        : config.reply ? config.reply(request())
                                       : dry_run_reply(request());
    outcome_ = Outcome::cancelled;
    return reply;
  }

  static boost::asio::awaitable<void> pass(DryRunGate gate) {
    DryRunGate::State& state = *gate.state_;
    const auto wakeup = std::make_shared<Wakeup>(co_await boost::asio::this_coro::executor);
    const auto leave = [&state](Wakeup* waiter) {
      const std::lock_guard lock(state.mutex);
      std::erase(state.waiting, waiter);
    };
    const std::unique_ptr<Wakeup, decltype(leave)> place(wakeup.get(), leave);
    {
      const std::lock_guard lock(state.mutex);
      if (state.is_released) co_return;
      state.waiting.push_back(wakeup.get());
    }
    co_await wakeup->wait();
  }

  /// The wait that comes before `step`.
  std::chrono::milliseconds delay_of(const DryRunReply::Step& step) const {
    if (const auto* time = std::get_if<std::chrono::milliseconds>(&step)) return *time;
    if (!std::holds_alternative<ChoiceDelta>(step)) return {};
    return tokens_ == 0 ? backend_.config.first_token_delay : backend_.config.token_delay;
  }

  ChatChunk chunk_of(ChoiceDelta delta, int index) const {
    ChatChunk chunk = blank_;
    delta.set_index(index);
    chunk.add_choice(std::move(delta)).set_received_at(ChatChunk::Clock::now());
    return chunk;
  }

  /// Counts a token, and adds what only the request can tell.
  void prepare(ChoiceDelta& token) {
    if (tokens_++ == 0) token.set_role(Role::assistant);
    if (!token.reasoning().empty()) ++reasoning_tokens_;
    if (request().logprobs.value_or(false) && !token.content().empty()) {
      Logprobs logprobs;
      TokenLogprob& certain = logprobs.content.emplace_back(std::string(token.content()), 0.0);
      certain.bytes.assign(certain.token.begin(), certain.token.end());
      token.set_logprobs(std::move(logprobs));
    }
    if (!token.tool_calls().empty() && !token.tool_calls()[0].name.empty()) {
      ToolCallDelta call = token.tool_calls()[0];
      call.id =
          "call_" + std::to_string(request().messages.size()) + "_" + std::to_string(call.index);
      token.set_tool_calls({std::move(call)});
    }
  }

  void prepare(ChatChunk& chunk) {
    has_usage_ = has_usage_ || chunk.usage();
    has_finish_ = has_finish_ || chunk.finish_reason() != FinishReason::none;
    chunk.set_received_at(ChatChunk::Clock::now());
  }

  ChatChunk usage_chunk() const {
    std::int64_t prompt = 0;
    const auto count = [&prompt](std::string_view text) {
      for (; !text.empty(); ++prompt) dry_run::take_token(text);
    };
    for (const Message& message : request().messages) {
      count(message.content);
      for (const ContentPart& part : message.parts) count(part.data());
      for (const ToolCall& call : message.tool_calls) count(call.arguments);
    }
    Usage usage(prompt, tokens_ * choices());
    if (reasoning_tokens_ > 0) usage.reasoning_tokens = reasoning_tokens_ * choices();
    ChatChunk chunk = blank_;
    chunk.set_usage(std::move(usage)).set_received_at(ChatChunk::Clock::now());
    return chunk;
  }

  DryRunBackend::State& backend_;
  std::shared_ptr<DryRunCall> call_ = std::make_shared<DryRunCall>();
  std::size_t number_ = 0;
  Outcome outcome_ = Outcome::cancelled;  // If the frame were destroyed now.
  ChatChunk blank_;
  std::int64_t tokens_ = 0;
  std::int64_t reasoning_tokens_ = 0;
  bool has_finish_ = false;
  bool has_usage_ = false;
};

async_generator<ChatChunk> detail::DryRunPlayer::play(std::shared_ptr<DryRunBackend::State> backend,
                                                      ChatRequest request) {
  const std::int64_t max_tokens = request.max_tokens.value_or(std::numeric_limits<int>::max());
  DryRunPlayer player(*backend, std::move(request));
  DryRunReply reply = player.choose_reply();
  FinishReason reason = reply.finish_;
  if (!reason) reason = reply.tool_calls_ > 0 ? FinishReason::tool_calls : FinishReason::stop;

  for (DryRunReply::Step& step : reply.steps_) {
    auto* token = std::get_if<ChoiceDelta>(&step);
    if (token != nullptr && player.tokens_ >= max_tokens) {
      reason = FinishReason::length;
      break;
    }
    if (const std::chrono::milliseconds delay = player.delay_of(step); delay.count() > 0) {
      boost::asio::steady_timer timer(co_await boost::asio::this_coro::executor);
      timer.expires_after(std::min<std::chrono::milliseconds>(delay, std::chrono::years(100)));
      co_await timer.async_wait(boost::asio::deferred);
    }
    if (token != nullptr) {
      player.prepare(*token);
      for (int index = 0; index < player.choices(); ++index) {
        co_yield player.chunk_of(*token, index);
      }
    } else if (auto* chunk = std::get_if<ChatChunk>(&step)) {
      player.prepare(*chunk);
      co_yield std::move(*chunk);
    } else if (const auto* gate = std::get_if<DryRunGate>(&step)) {
      co_await pass(*gate);
    } else if (const auto* error = std::get_if<Error>(&step)) {
      player.outcome_ = Outcome::failed;
      throw *error;
    }
  }

  ChoiceDelta end;
  end.set_finish_reason(reason);
  for (int index = 0; !player.has_finish_ && index < player.choices(); ++index) {
    co_yield player.chunk_of(end, index);
  }
  if (!player.has_usage_) co_yield player.usage_chunk();
  player.outcome_ = Outcome::finished;
}

DryRunBackend::DryRunBackend(DryRunConfig config)
    : state_(std::make_shared<State>(std::move(config))) {}

async_generator<ChatChunk> DryRunBackend::stream(ChatRequest request, CallOptions) {
  return detail::DryRunPlayer::play(state_, std::move(request));
}

boost::asio::awaitable<std::vector<ModelInfo>> DryRunBackend::list_models(CallOptions) {
  std::vector<ModelInfo> models;
  models.emplace_back(state_->config.model).owned_by = "cochat";
  co_return models;
}

std::vector<DryRunCall> DryRunBackend::calls() const {
  const std::lock_guard lock(state_->mutex);
  std::vector<DryRunCall> calls;
  calls.reserve(state_->calls.size());
  for (const auto& call : state_->calls) calls.push_back(*call);
  return calls;
}

std::size_t DryRunBackend::call_count() const {
  const std::lock_guard lock(state_->mutex);
  return state_->call_count;
}

std::size_t DryRunBackend::cancelled_count() const {
  const std::lock_guard lock(state_->mutex);
  return state_->cancelled_count;
}

}  // namespace cochat
