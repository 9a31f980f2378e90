#include <cochat/limits.hpp>

#include "base/json_access.hpp"
#include "base/text.hpp"
#include "wire/chat/chunk_decoder.hpp"
#include "wire/chat/dialect.hpp"
#include "wire/chat/surrogate_joiner.hpp"
#include "wire/dialect.hpp"
#include "wire/reply/reply_json.hpp"

namespace cochat::wire::chat {
namespace {

/// Reads one answer of chat completions.
class EventDecoder final : public AnswerDecoder {
 public:
  EventDecoder(const Limits& limits, const Expectation& expected)
      : chunks_(limits, expected.choices) {}

  std::optional<DecodedEvent> decode_alone(std::string_view name,
                                           const JsonNode& event) const override {
    if (dialect_of_event(name) != nullptr) return std::nullopt;
    return chunks_.decode_alone(event);
  }

  bool can_take() const noexcept override { return !surrogates_.is_holding(); }

  bool take(DecodedEvent& decoded, ChatChunk& first, std::vector<ChatChunk>& /*out*/) override {
    chunks_.take(decoded, first);
    return true;
  }

  bool read_event(const SseEvent& event, std::vector<ChatChunk>& out) override {
    const std::string_view data = trimmed(event.data);
    if (data == "[DONE]") return true;
    // Events with names are mostly pings and reports of progress, which need not be JSON.
    const bool is_named = !event.name.empty();
    if (is_named && other_dialect_ == nullptr) other_dialect_ = dialect_of_event(event.name);
    if (is_named && !(data.starts_with('{') && data.find("\"choices\"") != data.npos)) return false;
    ReplyJson parsed(event, chunks_.limits(), memory());
    if (parsed.value().is_null() || (is_named && member(&parsed.value(), "choices") == nullptr))
      return false;

    if (parsed.was_repaired() || surrogates_.is_holding()) {
      parsed.mend([&](json::value& value) { surrogates_.join(value, chunks_.is_single()); });
    }
    chunks_.decode(parsed.value(), ChunkDecoder::Form::event, out);
    return false;
  }

  void read_body(const JsonNode& body, std::vector<ChatChunk>& out) override {
    is_body_ = true;
    chunks_.decode(body, ChunkDecoder::Form::whole, out);
  }

  void finish(Ending ending, std::vector<ChatChunk>& out) override {
    if (!chunks_.has_choice() && other_dialect_ != nullptr) {
      throw reply_error("the reply is in the dialect \"" + std::string(other_dialect_->name) +
                        "\": choose it with ClientConfig::api or --api");
    }
    if (!chunks_.has_choice()) throw truncated_error("the reply ended before the answer began");
    const bool is_over =
        ending == Ending::marked || (ending == Ending::closed && chunks_.has_finished());
    if (is_over && surrogates_.is_holding()) {
      chunks_.decode(JsonTree().add(surrogates_.flush()), ChunkDecoder::Form::event, out);
    }
    if (is_over) chunks_.flush(out);
    if (!is_over || (!is_body_ && chunks_.looks_cut())) {
      throw truncated_error("the reply ended before the answer was complete");
    }
  }

  std::size_t held_bytes() const noexcept override { return chunks_.held_bytes(); }

 private:
  ChunkDecoder chunks_;
  SurrogateJoiner surrogates_;
  const Dialect* other_dialect_ = nullptr;  // That of an event that was skipped.
  bool is_body_ = false;
};

}  // namespace

std::unique_ptr<AnswerDecoder> make_decoder(const Limits& limits, const Expectation& expected) {
  return std::make_unique<EventDecoder>(limits, expected);
}

}  // namespace cochat::wire::chat
