#include <algorithm>
#include <cochat/chunk.hpp>
#include <cochat/completion.hpp>
#include <cochat/json.hpp>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include "server/dialects/chat/served.hpp"
#include "server/dialects/normalizer.hpp"
#include "server/dialects/served_dialect.hpp"

namespace cochat::wire::chat {
namespace {

/// Turns the chunks of one answer into one `chat.completion` body.
class CompletionEncoder final : public AnswerEncoder {
 public:
  explicit CompletionEncoder(const AnswerForm& form) : asked_model_(form.model) {}

  /// Throws as `Accumulator::add()` does.
  void add(ChatChunk& chunk, std::string&) override {
    for (ChoiceDelta& choice : chunk.edit_choices()) {
      wrap_turn(choice);
      normalizer_.clean(choice);
    }
    answer_.add(chunk);
    escapes_ += static_cast<std::size_t>(std::ranges::count(to_json(chunk), '\\'));
  }

  void finish(const std::optional<Usage>&, std::string& out) override {
    ChatChunk endings;
    endings.set_choices(normalizer_.take_endings());
    answer_.add(endings);
    ChatCompletion completion = std::move(answer_).completion();
    Identity identity =
        Identity::of(completion.id, completion.created, completion.model, asked_model_);
    completion.id = std::move(identity.id);
    completion.created = identity.created;
    completion.model = std::move(identity.model);
    if (completion.choices.empty()) completion.choices.emplace_back();
    out += to_json(completion);
  }

  /// As the body will have them, where an escape makes one byte up to six.
  std::size_t held_bytes() const noexcept override { return answer_.held_bytes() + 5 * escapes_; }

 private:
  std::string asked_model_;
  Normalizer normalizer_;
  Accumulator answer_;
  std::size_t escapes_ = 0;
};

}  // namespace

std::unique_ptr<AnswerEncoder> make_completion_encoder(const AnswerForm& form) {
  return std::make_unique<CompletionEncoder>(form);
}

}  // namespace cochat::wire::chat
