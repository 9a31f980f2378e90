#include "llama_predictor.hpp"

#include <llama-cpp.h>

#include <algorithm>
#include <cochat/json.hpp>
#include <cstdint>
#include <deque>
#include <stdexcept>
#include <stop_token>
#include <thread>
#include <vector>

namespace {

template <class Number>
Number number_or(const cochat::PredictorInput& input, const char* name, Number otherwise) {
  const boost::json::value* value = input.arguments.if_contains(name);
  return value != nullptr ? value->to_number<Number>() : otherwise;
}

class LlamaPredictor : public cochat::BlockingPredictor {
 public:
  explicit LlamaPredictor(llama_model_ptr model)
      : model_(std::move(model)), vocabulary_(llama_model_get_vocab(model_.get())) {}

  cochat::PredictorDeclaration declare() const override {
    return cochat::PredictorDeclaration(
        {"messages", "seed", "top_p", {"temperature", "temp"}, {"max_tokens", "n_predict"}},
        cochat::UsageCounts::per_chunk);
  }

  void predict(const cochat::PredictorInput& input, const Emit& emit) override {
    std::vector<llama_token> tokens = tokenize(prompt_for(input.arguments.at("messages")));
    const auto prompt_size = static_cast<int>(tokens.size());
    const int room = llama_model_n_ctx_train(model_.get()) - prompt_size;
    if (room < 1) throw cochat::Error(cochat::ErrorKind::context_length, "the prompt is too long");
    const int limit = std::clamp(number_or(input, "n_predict", 512), 1, room);
    const llama_context_ptr context = make_context(input, prompt_size + limit);
    const llama_sampler_ptr sampler = make_sampler(input);

    for (int count = 1; count <= limit; ++count) {
      const llama_batch batch = llama_batch_get_one(tokens.data(), static_cast<int>(tokens.size()));
      if (llama_decode(context.get(), batch) != 0) throw std::runtime_error("llama_decode failed");
      tokens = {llama_sampler_sample(sampler.get(), context.get(), -1)};
      const bool is_end = llama_vocab_is_eog(vocabulary_, tokens[0]);

      cochat::ChoiceDelta delta;
      delta.set_content(piece_of(tokens[0]));
      if (!is_end && count == limit) delta.set_finish_reason(cochat::FinishReason::length);
      cochat::ChatChunk chunk(delta);
      chunk.set_usage(cochat::Usage(count == 1 ? prompt_size : 0, 1));
      if (!emit(chunk) || is_end) return;
    }
  }

 private:
  /// The conversation in the model's own chat format, or in ChatML if it has none.
  std::string prompt_for(const boost::json::value& json) const {
    std::vector<cochat::Message> messages;
    for (const auto& each : json.as_array()) messages.push_back(cochat::message_from_json(each));
    std::deque<std::string> roles;
    std::vector<llama_chat_message> turns;
    for (const cochat::Message& message : messages) {
      if (!message.parts.empty()) {
        throw cochat::Error(cochat::ErrorKind::invalid_request, "this model takes only plain text");
      }
      turns.push_back({roles.emplace_back(message.role.name()).c_str(), message.content.c_str()});
    }
    const char* format = llama_model_chat_template(model_.get(), nullptr);
    const int size =
        llama_chat_apply_template(format, turns.data(), turns.size(), true, nullptr, 0);
    if (size < 0) throw std::runtime_error("libllama does not know this model's chat format");
    std::string prompt(size, '\0');
    llama_chat_apply_template(format, turns.data(), turns.size(), true, prompt.data(), size);
    return prompt;
  }

  std::vector<llama_token> tokenize(const std::string& text) const {
    const auto size = static_cast<int>(text.size());
    const int count = -llama_tokenize(vocabulary_, text.data(), size, nullptr, 0, true, true);
    std::vector<llama_token> tokens(count);
    llama_tokenize(vocabulary_, text.data(), size, tokens.data(), count, true, true);
    return tokens;
  }

  std::string piece_of(llama_token token) const {
    const int size = -llama_token_to_piece(vocabulary_, token, nullptr, 0, 0, false);
    std::string piece(size, '\0');
    llama_token_to_piece(vocabulary_, token, piece.data(), size, 0, false);
    return piece;
  }

  llama_context_ptr make_context(const cochat::PredictorInput& input, std::uint32_t size) const {
    llama_context_params settings = llama_context_default_params();
    settings.n_ctx = settings.n_batch = size;
    settings.n_threads = settings.n_threads_batch =
        std::max(1, static_cast<int>(std::thread::hardware_concurrency() / 2));
    settings.offload_kqv = settings.op_offload = input.device != cochat::Device::cpu;
    // A long prompt is one long llama_decode(); this lets a cancelled call leave it.
    settings.abort_callback = [](void* token) {
      return static_cast<const std::stop_token*>(token)->stop_requested();
    };
    settings.abort_callback_data = const_cast<std::stop_token*>(&input.stop_token);
    llama_context_ptr context(llama_init_from_model(model_.get(), settings));
    if (!context) throw std::runtime_error("libllama cannot make a context");
    return context;
  }

  static llama_sampler_ptr make_sampler(const cochat::PredictorInput& input) {
    const auto seed = number_or<std::int64_t>(input, "seed", LLAMA_DEFAULT_SEED);
    llama_sampler_ptr chain(llama_sampler_chain_init(llama_sampler_chain_default_params()));
    llama_sampler_chain_add(chain.get(),
                            llama_sampler_init_top_p(number_or(input, "top_p", 0.95F), 1));
    llama_sampler_chain_add(chain.get(), llama_sampler_init_temp(number_or(input, "temp", 0.8F)));
    llama_sampler_chain_add(chain.get(), llama_sampler_init_dist(static_cast<std::uint32_t>(seed)));
    return chain;
  }

  llama_model_ptr model_;
  const llama_vocab* vocabulary_;
};

}  // namespace

std::unique_ptr<cochat::BlockingPredictor> load_llama(const std::string& path) {
  llama_log_set([](ggml_log_level, const char*, void*) {}, nullptr);
  llama_backend_init();
  llama_model_ptr model(llama_model_load_from_file(path.c_str(), llama_model_default_params()));
  if (!model) throw std::runtime_error(path + " is not a GGUF model that libllama can read");
  return std::make_unique<LlamaPredictor>(std::move(model));
}
