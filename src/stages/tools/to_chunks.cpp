#include <cochat/tool_loop.hpp>
#include <exception>
#include <optional>
#include <utility>

namespace cochat {
namespace {

/// Makes the answers of several rounds look like one.
class RoundJoiner {
 public:
  /// What the consumer sees of `chunk`, if anything.
  std::optional<ChatChunk> add(int round, const ChatChunk& chunk) {
    if (std::exchange(round_, round) != round) {
      end_round();
      finish_ = FinishReason::none;
    }
    if (blank_.id().empty() && !chunk.id().empty()) blank_.set_id(chunk.id());
    if (blank_.model().empty() && !chunk.model().empty()) blank_.set_model(chunk.model());
    if (blank_.created() == 0 && chunk.created() != 0) blank_.set_created(chunk.created());
    blank_.set_received_at(chunk.received_at());
    if (chunk.finish_reason() != FinishReason::none) finish_ = chunk.finish_reason();
    if (chunk.usage() && !round_usage_) round_usage_.emplace();
    if (chunk.usage()) round_usage_->update(*chunk.usage());
    if (chunk.text().empty() && chunk.reasoning().empty() && chunk.refusal().empty()) return {};

    ChoiceDelta delta = chunk.choices().front();
    if (!delta.tool_calls().empty()) delta.set_tool_calls({});
    if (delta.finish_reason() != FinishReason::none) delta.set_finish_reason(FinishReason::none);
    const Role role = std::exchange(has_begun_, true) ? Role::none : Role::assistant;
    if (delta.role() != role) delta.set_role(role);
    if (!chunk.text().empty()) {
      const int last = std::exchange(text_round_, round);
      if (last != 0 && last != round) delta.set_content(std::string("\n\n").append(chunk.text()));
    }
    ChatChunk joined = blank_;
    joined.add_choice(std::move(delta));
    return joined;
  }

  ChatChunk finish_chunk() const {
    const bool is_ordinary = finish_ == FinishReason::none || finish_ == FinishReason::tool_calls;
    ChoiceDelta delta;
    delta.set_finish_reason(is_ordinary ? FinishReason(FinishReason::stop) : finish_);
    return ChatChunk(blank_).add_choice(std::move(delta));
  }

  std::optional<ChatChunk> usage_chunk() {
    end_round();
    if (!total_) return std::nullopt;
    return ChatChunk(blank_).set_usage(total_);
  }

 private:
  void end_round() {
    if (round_usage_ && total_) *total_ += *round_usage_;
    if (!total_) total_ = round_usage_;
    round_usage_.reset();
  }

  ChatChunk blank_;
  int round_ = 0;
  int text_round_ = 0;
  bool has_begun_ = false;
  FinishReason finish_;
  std::optional<Usage> round_usage_;
  std::optional<Usage> total_;
};

}  // namespace

async_generator<ChatChunk> to_chunks(async_generator<ToolEvent> events) {
  RoundJoiner joiner;
  std::exception_ptr failure;
  try {
    COCHAT_FOR_CO_AWAIT(const ToolEvent& event, events) {
      if (event.chunk() == nullptr) continue;
      std::optional<ChatChunk> chunk = joiner.add(event.round(), *event.chunk());
      if (chunk) co_yield std::move(*chunk);
    }
  } catch (...) {
    failure = std::current_exception();
  }
  if (!failure) co_yield joiner.finish_chunk();
  if (std::optional<ChatChunk> usage = joiner.usage_chunk()) co_yield std::move(*usage);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace cochat
