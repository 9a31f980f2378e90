#include <algorithm>
#include <boost/asio/deferred.hpp>
#include <boost/asio/steady_timer.hpp>
#include <cochat/dry_run.hpp>
#include <cstdint>
#include <deque>
#include <limits>
#include <mutex>
#include <utility>

#include "async/wait_queue.hpp"
#include "backends/dry_run/words.hpp"
#include "base/callbacks.hpp"
#include "base/errors.hpp"
#include "values/embed_batches.hpp"
#include "values/request_weight.hpp"

namespace cochat {
namespace {

using OnAttempt = decltype(Observer::on_attempt);

void report_attempt(const OnAttempt& on_attempt) {
  if (on_attempt) on_attempt(AttemptInfo("dry-run"));
}

}  // namespace

struct DryRunGate::State : async::Latch {};

DryRunGate::DryRunGate() : state_(std::make_shared<State>()) {}

void DryRunGate::release() const { state_->open(); }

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
                                         ChatRequest request,
                                         std::function<void(std::size_t)> on_buffer,
                                         OnAttempt on_attempt);

  DryRunPlayer(DryRunBackend::State& backend, ChatRequest request)
      : backend_(backend),
        choices_(request.n.value_or(1)),
        max_tokens_(request.max_tokens.value_or(std::numeric_limits<int>::max())),
        has_logprobs_(request.logprobs.value_or(false)),
        messages_(request.messages.size()),
        prompt_tokens_(dry_run::prompt_tokens(request)) {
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
  using Words = DryRunReply::Words;

  DryRunReply choose_reply(const std::function<void(std::size_t)>& on_buffer) {
    outcome_ = Outcome::failed;
    if (choices_ < 1 || choices_ > 128) throw param_error("n", "n must be from 1 to 128");
    const DryRunConfig& config = backend_.config;
    const bool is_scripted = number_ < config.script.size();
    if (config.strict && !is_scripted) {
      throw request_error("the dry run is strict, and its script has no reply to call " +
                          std::to_string(number_ + 1));
    }
    DryRunReply reply = is_scripted    ? config.script[number_]
                        : config.reply ? config.reply(call_->request)
                                       : dry_run_reply(call_->request);
    if (config.max_recorded_calls == 0) free_request(reply, on_buffer);
    outcome_ = Outcome::cancelled;
    return reply;
  }

  /// From now on the call holds only `reply`.
  void free_request(const DryRunReply& reply, const std::function<void(std::size_t)>& on_buffer) {
    std::exchange(call_->request, {});
    std::size_t size = blank_.model().size();
    for (const DryRunReply::Step& step : reply.steps_) {
      if (const auto* words = std::get_if<Words>(&step)) size += words->text.size();
    }
    if (on_buffer) on_buffer(size > (std::size_t{32} << 10) ? size : 0);
  }

  /// The wait that comes before `step`.
  std::chrono::milliseconds delay_of(const DryRunReply::Step& step) const {
    if (const auto* time = std::get_if<std::chrono::milliseconds>(&step)) return *time;
    if (!std::holds_alternative<Words>(step)) return {};
    return tokens_ == 0 ? backend_.config.first_token_delay : backend_.config.token_delay;
  }

  ChatChunk chunk_of(ChoiceDelta delta, int index) const {
    ChatChunk chunk = blank_;
    delta.set_index(index);
    chunk.add_choice(std::move(delta)).set_received_at(ChatChunk::Clock::now());
    return chunk;
  }

  /// Makes the next token of `words`, and removes it from `rest`.
  ChoiceDelta take_token(const Words& words, std::string_view& rest) {
    const bool is_name = words.kind == Words::tool_name;
    const std::string text(is_name ? std::exchange(rest, {}) : dry_run::take_token(rest));
    ChoiceDelta token;
    if (tokens_++ == 0) token.set_role(Role::assistant);
    switch (words.kind) {
      case Words::content:
        token.set_content(text);
        if (has_logprobs_) token.set_logprobs(dry_run::certainty_of(text));
        break;
      case Words::reasoning:
        token.set_reasoning(text);
        ++reasoning_tokens_;
        break;
      case Words::refusal:
        token.set_refusal(text);
        break;
      case Words::tool_name:
        token.set_tool_calls({ToolCallDelta(
            words.call, "call_" + std::to_string(messages_) + "_" + std::to_string(words.call),
            text, "")});
        break;
      case Words::arguments:
        token.set_tool_calls({ToolCallDelta(words.call, "", "", text)});
    }
    return token;
  }

  void prepare(ChatChunk& chunk) {
    has_usage_ = has_usage_ || chunk.usage();
    has_finish_ = has_finish_ || chunk.finish_reason() != FinishReason::none;
    chunk.set_received_at(ChatChunk::Clock::now());
  }

  ChatChunk usage_chunk() const {
    Usage usage(prompt_tokens_, tokens_ * choices_);
    if (reasoning_tokens_ > 0) usage.reasoning_tokens = reasoning_tokens_ * choices_;
    ChatChunk chunk = blank_;
    chunk.set_usage(std::move(usage)).set_received_at(ChatChunk::Clock::now());
    return chunk;
  }

  DryRunBackend::State& backend_;
  int choices_;
  std::int64_t max_tokens_;
  bool has_logprobs_;
  std::size_t messages_;
  std::int64_t prompt_tokens_;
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
                                                      ChatRequest request,
                                                      std::function<void(std::size_t)> on_buffer,
                                                      OnAttempt on_attempt) {
  report_attempt(on_attempt);
  DryRunPlayer player(*backend, std::move(request));
  DryRunReply reply = player.choose_reply(on_buffer);
  FinishReason reason = reply.finish_;
  if (!reason) reason = reply.tool_calls_ > 0 ? FinishReason::tool_calls : FinishReason::stop;

  std::string_view rest;  // Of the current step's words.
  for (auto next = reply.steps_.begin(); next != reply.steps_.end(); next += int{rest.empty()}) {
    DryRunReply::Step& step = *next;
    const auto* words = std::get_if<Words>(&step);
    if (words != nullptr && rest.empty()) rest = words->text;
    if (words != nullptr && player.tokens_ >= player.max_tokens_) {
      reason = FinishReason::length;
      break;
    }
    if (const std::chrono::milliseconds delay = player.delay_of(step); delay.count() > 0) {
      asio::steady_timer timer(co_await asio::this_coro::executor);
      timer.expires_after(std::min<std::chrono::milliseconds>(delay, std::chrono::years(100)));
      co_await timer.async_wait(asio::deferred);
    }
    if (words != nullptr) {
      const ChoiceDelta token = player.take_token(*words, rest);
      for (int index = 0; index < player.choices_; ++index) {
        co_yield player.chunk_of(token, index);
      }
    } else if (auto* chunk = std::get_if<ChatChunk>(&step)) {
      player.prepare(*chunk);
      co_yield std::move(*chunk);
    } else if (const auto* gate = std::get_if<DryRunGate>(&step)) {
      co_await gate->state_->wait();
    } else if (const auto* error = std::get_if<Error>(&step)) {
      player.outcome_ = Outcome::failed;
      throw *error;
    }
  }

  ChoiceDelta end;
  end.set_finish_reason(reason);
  for (int index = 0; !player.has_finish_ && index < player.choices_; ++index) {
    co_yield player.chunk_of(end, index);
  }
  if (!player.has_usage_) co_yield player.usage_chunk();
  player.outcome_ = Outcome::finished;
}

DryRunBackend::DryRunBackend(DryRunConfig config)
    : state_(std::make_shared<State>(std::move(config))) {}

async_generator<ChatChunk> DryRunBackend::stream(ChatRequest request, CallOptions options) {
  return detail::DryRunPlayer::play(state_, std::move(request), std::move(options.on_buffer),
                                    std::move(options.observer.on_attempt));
}

asio::awaitable<Embeddings> DryRunBackend::embed(EmbedRequest request, CallOptions options) {
  const int dimensions = request.dimensions.value_or(256);
  if (dimensions > 16384) throw param_error("dimensions", "dimensions must be at most 16384");
  Embeddings result;
  result.model = request.model.empty() ? state_->config.model : request.model;
  std::int64_t tokens = 0;
  const std::vector<std::span<const std::string>> batches = values::batches_of(request);
  if (options.on_buffer) {
    BufferAccount(std::move(options.on_buffer))
        .take(values::weight_of(request) +
              values::weight_of_vectors(request.texts.size(), dimensions));
  }
  for (const std::span<const std::string> batch : batches) {
    report_attempt(options.observer.on_attempt);
    for (const std::string& text : batch) {
      result.vectors.push_back(dry_run::vector_of(text, dimensions));
      tokens += dry_run::count_tokens(text);
    }
  }
  result.usage.emplace().prompt_tokens = tokens;
  result.usage->total_tokens = tokens;
  co_return result;
}

asio::awaitable<std::vector<ModelInfo>> DryRunBackend::list_models(CallOptions) {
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
