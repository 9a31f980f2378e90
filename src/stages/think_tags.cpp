#include <algorithm>
#include <cochat/error.hpp>
#include <cochat/think_tags.hpp>
#include <exception>
#include <map>
#include <utility>

#include "base/errors.hpp"

namespace cochat {
namespace {

/// Sorts the content of one choice.
class ThinkSplitter {
 public:
  explicit ThinkSplitter(const ThinkTags& tags) : tags_(&tags), is_inside_(tags.starts_open) {}

  bool is_holding() const { return !held_.empty(); }

  void split(ChoiceDelta& delta, bool is_last) {
    const bool is_plain =
        !is_inside_ && held_.empty() && delta.content().find(tag().front()) == std::string::npos;
    if (is_plain) return;
    const std::string whole = std::exchange(held_, {}).append(delta.content());
    std::string content;
    std::string reasoning(delta.reasoning());
    for (std::string_view text = whole; !text.empty();) {
      std::string& sink = is_inside_ ? reasoning : content;
      if (const std::size_t at = text.find(tag()); at != text.npos) {
        sink += text.substr(0, at);
        text.remove_prefix(at + tag().size());
        is_inside_ = !is_inside_;
      } else {
        const std::size_t sure = text.size() - (is_last ? 0 : undecided(text));
        sink += text.substr(0, sure);
        held_ = text.substr(sure);
        break;
      }
    }
    delta.set_content(content).set_reasoning(reasoning);
  }

 private:
  std::string_view tag() const { return is_inside_ ? tags_->close : tags_->open; }

  /// How many bytes at the end of `text` are the start of the next tag.
  std::size_t undecided(std::string_view text) const {
    std::size_t size = std::min(text.size(), tag().size() - 1);
    while (!text.ends_with(tag().substr(0, size))) --size;
    return size;
  }

  const ThinkTags* tags_;
  bool is_inside_;
  std::string held_;
};

}  // namespace

async_generator<ChatChunk> split_think_tags(async_generator<ChatChunk> stream, ThinkTags tags) {
  if (tags.open.empty() || tags.close.empty()) {
    throw request_error("a think tag must not be empty");
  }
  std::map<int, ThinkSplitter> splitters;
  ChatChunk rest;
  std::exception_ptr failure;
  try {
    COCHAT_FOR_CO_AWAIT(ChatChunk chunk, stream) {
      for (ChoiceDelta& delta : chunk.edit_choices()) {
        ThinkSplitter& splitter = splitters.try_emplace(delta.index(), tags).first->second;
        splitter.split(delta, delta.finish_reason() != FinishReason::none);
        if (!splitter.is_holding()) continue;
        rest.set_id(chunk.id()).set_model(chunk.model()).set_created(chunk.created());
        rest.set_received_at(chunk.received_at());
      }
      co_yield std::move(chunk);
    }
  } catch (...) {
    failure = std::current_exception();
  }
  for (auto& [index, splitter] : splitters) {
    if (!splitter.is_holding()) continue;
    ChoiceDelta delta(index);
    splitter.split(delta, true);
    rest.add_choice(std::move(delta));
  }
  if (!rest.choices().empty()) co_yield std::move(rest);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace cochat
