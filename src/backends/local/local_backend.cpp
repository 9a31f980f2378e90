#include <algorithm>
#include <chrono>
#include <cochat/local.hpp>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "backends/local/character_joiner.hpp"
#include "backends/local/local_model.hpp"
#include "base/errors.hpp"
#include "platform/random.hpp"
#include "policy/call_timer.hpp"
#include "wire/reply/answer_mender.hpp"

namespace cochat {
namespace backends {
namespace {

/// Checks a predictor's output, and gives it the form of a server's answer.
class PredictionReader {
 public:
  PredictionReader(const ChatRequest& request, const LoadedPredictor& loaded)
      : model_(request.model),
        max_tokens_(request.max_tokens),
        id_("chatcmpl-local-" + std::to_string(platform::random_bits())),
        created_(std::chrono::system_clock::to_time_t(std::chrono::system_clock::now())),
        counts_(loaded.declaration.usage) {
    if (request.stop.empty() || loaded.takes("stop")) return;
    auto mends = std::make_shared<wire::AnswerMends>();
    mends->stop = request.stop;
    std::erase(mends->stop, "");
    mends->input_tokens = values::estimate_input_tokens(request);
    mender_.emplace(std::move(mends), Limits());
  }

  /// Whether a stop text has ended the answer.
  bool is_cut() const noexcept { return mender_ && mender_->is_cut(); }

  /// A completion is kept for `finish()`: only then is it known to be the whole output.
  std::optional<ChatChunk> add(Prediction output) {
    auto* chunk = std::get_if<ChatChunk>(&output);
    if (whole_ && chunk == nullptr) fail("gave more than one completion");
    if (whole_ || (has_chunks_ && chunk == nullptr)) fail("gave both chunks and a completion");
    if (chunk == nullptr) {
      whole_ = std::get<ChatCompletion>(std::move(output));
      return std::nullopt;
    }
    has_chunks_ = true;
    return complete(std::move(*chunk));
  }

  /// The chunks that end the answer.
  std::vector<ChatChunk> finish() {
    std::vector<ChatChunk> last;
    for (ChatChunk& chunk : whole_ ? whole_->to_chunks() : std::vector<ChatChunk>()) {
      if (is_cut()) chunk.set_choices({});
      last.push_back(complete(std::move(chunk)));
    }
    if (choices_.empty()) fail("gave no output");
    ChatChunk stop;
    for (const auto& [index, choice] : choices_) {
      if (!choice.is_finished && !is_cut())
        stop.add_choice(ChoiceDelta(index).set_finish_reason(reason_for(choice)));
    }
    if (!stop.choices().empty()) last.push_back(complete(std::move(stop)));
    return last;
  }

 private:
  struct ChoiceState {
    CharacterJoiner characters;
    std::int64_t chunks = 0;  // With output, so each has at least one token.
    bool has_calls = false;
    bool is_finished = false;
  };

  FinishReason reason_for(const ChoiceState& choice) const {
    const std::int64_t tokens =
        usage_.completion_tokens ? *usage_.completion_tokens / std::ssize(choices_) : choice.chunks;
    if (max_tokens_ && tokens >= *max_tokens_) return FinishReason::length;
    return choice.has_calls ? FinishReason::tool_calls : FinishReason::stop;
  }

  [[noreturn]] void fail(const std::string& what) const {
    throw reply_error("the model \"" + model_ + "\" " + what);
  }

  ChatChunk complete(ChatChunk chunk) {
    if (chunk.id().empty()) chunk.set_id(id_);
    id_ = chunk.id();
    if (chunk.model().empty()) chunk.set_model(model_);
    if (chunk.created() == 0) chunk.set_created(created_);
    for (ChoiceDelta& choice : chunk.edit_choices()) {
      const auto [state, is_new] = choices_.try_emplace(choice.index());
      if (is_new && choice.role() == Role::none) choice.set_role(Role::assistant);
      ChoiceState& seen = state->second;
      seen.chunks += choice.has_output() ? 1 : 0;
      seen.has_calls = seen.has_calls || !choice.tool_calls().empty();
      if (choice.finish_reason()) seen.is_finished = true;
      seen.characters.mend(choice, seen.is_finished);
    }
    if (chunk.usage()) chunk.set_usage(total_with(*chunk.usage()));
    if (mender_) mender_->mend(chunk);
    return std::move(chunk.set_received_at(ChatChunk::Clock::now()));
  }

  Usage total_with(const Usage& report) {
    if (counts_ == UsageCounts::per_chunk && has_chunks_) {
      usage_ += report;
    } else {
      usage_.update(report);
    }
    Usage total = usage_;
    if (total.prompt_tokens && total.completion_tokens) {
      total.total_tokens =
          std::max(total.total_tokens.value_or(0), *total.prompt_tokens + *total.completion_tokens);
    }
    return total;
  }

  std::string model_;
  std::optional<int> max_tokens_;
  std::string id_;
  std::int64_t created_;
  UsageCounts counts_;
  Usage usage_;
  std::map<int, ChoiceState> choices_;
  std::optional<wire::AnswerMender> mender_;

  bool has_chunks_ = false;
  std::optional<ChatCompletion> whole_;
};

struct StopOnLeaving {
  ~StopOnLeaving() { source.request_stop(); }
  std::stop_source source;
};

}  // namespace
}  // namespace backends

class LocalBackend::Models {
 public:
  void add(std::string name, Loader load) {
    const std::lock_guard lock(mutex_);
    if (name.empty() || !load) {
      throw request_error("a local model needs a name and a loader");
    }
    auto model = std::make_shared<backends::LocalModel>(name, std::move(load));
    if (!by_name_.emplace(name, std::move(model)).second) {
      throw request_error("there already is a local model \"" + name + '"');
    }
  }

  std::shared_ptr<backends::LocalModel> find(const std::string& name) {
    const std::lock_guard lock(mutex_);
    if (name.empty() && by_name_.size() == 1) return by_name_.begin()->second;
    if (const auto found = by_name_.find(name); found != by_name_.end()) return found->second;
    std::string known;
    for (const auto& entry : by_name_) known += (known.empty() ? "" : ", ") + entry.first;
    throw Error(ErrorKind::not_found, "there is no local model \"" + name + "\"; the models are: " +
                                          (known.empty() ? "none" : known));
  }

  std::vector<ModelInfo> list() {
    const std::lock_guard lock(mutex_);
    std::vector<ModelInfo> all;
    for (const auto& entry : by_name_) all.emplace_back(entry.first).owned_by = "local";
    return all;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<backends::LocalModel>> by_name_;
};

LocalBackend::LocalBackend() : models_(std::make_unique<Models>()) {}

LocalBackend::~LocalBackend() = default;

void LocalBackend::add(std::string model, Loader load) {
  models_->add(std::move(model), std::move(load));
}

void LocalBackend::add(std::string model, asio::any_io_executor executor, BlockingLoader load) {
  if (!executor) throw request_error("a blocking model needs an executor");
  add(std::move(model),
      load ? backends::off_thread(std::move(executor), std::move(load)) : nullptr);
}

async_generator<ChatChunk> LocalBackend::stream(ChatRequest request, CallOptions options) {
  const std::shared_ptr<backends::LocalModel> model = models_->find(request.model);
  if (options.observer.on_attempt) options.observer.on_attempt(AttemptInfo("local"));
  const GeneratorControl self = co_await this_generator;
  policy::CallTimer timer(self, options.timeouts);
  try {
    timer.begin_request();
    const backends::LoadedPredictor* loaded = co_await model->loaded();
    request.model = model->name();
    PredictorInput input = loaded->input_for(request);
    const backends::StopOnLeaving stop;
    input.stop_token = stop.source.get_token();
    backends::PredictionReader reader(request, *loaded);
    COCHAT_FOR_CO_AWAIT(Prediction&& output, loaded->predictor->predict(std::move(input))) {
      std::optional<ChatChunk> chunk = reader.add(std::move(output));
      if (!chunk) continue;
      timer.hand_over(*chunk);
      co_yield std::move(*chunk);
      if (reader.is_cut()) co_return;
      timer.resume();
      timer.begin_wait();
    }
    for (ChatChunk& chunk : reader.finish()) co_yield std::move(chunk);
  } catch (...) {
    throw timer.explain(std::current_exception());
  }
}

asio::awaitable<std::vector<ModelInfo>> LocalBackend::list_models(CallOptions) {
  co_return models_->list();
}

}  // namespace cochat
