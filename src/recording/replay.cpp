#include <cochat/json.hpp>
#include <cochat/recording.hpp>
#include <map>
#include <mutex>

#include "async/wait_for.hpp"
#include "base/errors.hpp"
#include "base/hash.hpp"
#include "base/json_access.hpp"
#include "base/time.hpp"
#include "policy/client_access.hpp"
#include "recording/recording_file.hpp"
#include "recording/request_form.hpp"

namespace cochat {

namespace recording {
namespace {

Error not_recorded(const std::string& message) {
  return with_detail(request_error(message), &ErrorDetails::provider_code, not_recorded_code);
}

std::uint64_t key_of(std::string_view operation, const json::object& request) {
  return ContentHash().add_text(operation).add_members(request, "model").value();
}

class Player final : public Backend {
 public:
  Player(std::string path, std::vector<Line> lines)
      : path_(std::move(path)), lines_(std::move(lines)) {
    for (Line& line : lines_)
      by_key_[key_of(line.call.operation, line.call.request)].push_back(&line);
  }

  /// The model of the latest chat call.
  std::string model() const {
    const auto last = std::find_if(lines_.rbegin(), lines_.rend(),
                                   [](const Line& line) { return line.call.operation == "chat"; });
    return last != lines_.rend() ? std::string(text_of(member(last->call.request, "model"))) : "";
  }

  async_generator<ChatChunk> stream(ChatRequest request, CallOptions) override {
    const RecordedCall& call = take("chat", stored_form(request));
    for (ChatChunk chunk : call.chunks) co_yield std::move(chunk.set_received_at(Clock::now()));
    co_await end_of(call);
  }

  asio::awaitable<Embeddings> embed(EmbedRequest request, CallOptions) override {
    const RecordedCall& call = take("embeddings", stored_form(request));
    co_await end_of(call);
    if (call.embeddings.vectors.size() == request.texts.size()) co_return call.embeddings;
    throw reply_error(path_ + " does not have one vector for each text");
  }

  asio::awaitable<std::int64_t> count_tokens(ChatRequest request, CallOptions) override {
    const RecordedCall& call = take("count_tokens", stored_form(request));
    co_await end_of(call);
    co_return call.tokens;
  }

  asio::awaitable<std::vector<ModelInfo>> list_models(CallOptions) override {
    const RecordedCall& call = take("list_models", json::object());
    co_await end_of(call);
    co_return call.models;
  }

 private:
  static asio::awaitable<void> end_of(const RecordedCall& call) {
    // A tool loop need not wait before it asks again.
    if (call.error && !call.chunks.empty()) {
      throw with_detail(*call.error, &ErrorDetails::retry_after, std::chrono::milliseconds(0));
    }
    if (call.error) throw Error(*call.error);
    if (!call.cancelled_after_ms) co_return;
    // Whatever cancelled it, such as a tool's timeout, has the time to do so again.
    const std::chrono::milliseconds taken(
        std::clamp<std::int64_t>(*call.cancelled_after_ms, 0, INT32_MAX));
    co_await async::wait_for(taken + std::chrono::seconds(1));
    throw Error(ErrorKind::cancelled, "the recorded call was cancelled here");
  }

  const RecordedCall& take(std::string_view operation, const json::object& form) {
    // The parser may round a long number, and has read the recorded one once more.
    const json::object request = parse_json(to_json(json::value(form))).get_object();
    const std::lock_guard lock(mutex_);
    std::vector<Line*> same;
    if (const auto found = by_key_.find(key_of(operation, request)); found != by_key_.end()) {
      std::ranges::copy_if(found->second, std::back_inserter(same), [&](const Line* line) {
        return Difference(request, line->call.request).count == 0;
      });
    }
    if (same.empty()) throw miss(operation, request);
    Line& next = **std::ranges::min_element(
        same, {}, [](const Line* line) { return std::pair(line->is_used, SIZE_MAX - line->run); });
    // The other operations have the same answer each time.
    if (std::exchange(next.is_used, true) && is_one_of(operation, {"chat", "embeddings"})) {
      throw not_recorded("this request comes more often than in " + path_ +
                         ", where its last answer is on line " +
                         std::to_string(same.back()->number));
    }
    return next.call;
  }

  Error miss(std::string_view operation, const json::object& request) const {
    const Line* nearest = nullptr;
    std::optional<Difference> least;
    for (const Line& line : lines_) {
      if (line.call.operation != operation) continue;
      Difference difference(request, line.call.request);
      const auto rank = [](const Difference& by, const Line& of) {
        return std::tuple(by.count, of.is_used, SIZE_MAX - by.shared, SIZE_MAX - of.run);
      };
      if (least && rank(difference, line) >= rank(*least, *nearest)) continue;
      least = std::move(difference);
      nearest = &line;
    }
    if (!least) return not_recorded(path_ + " has no call of the kind " + std::string(operation));
    return not_recorded(path_ + " does not have this request. The nearest, on line " +
                        std::to_string(nearest->number) + ", differs at " + least->first +
                        (nearest->run == lines_.back().run
                             ? ""
                             : ". The file has a later run, whose answers come first"));
  }

  std::string path_;
  std::vector<Line> lines_;
  std::map<std::uint64_t, std::vector<Line*>> by_key_;
  std::mutex mutex_;
};

}  // namespace
}  // namespace recording

Client replay(const std::string& path, Observer observer) {
  recording::Recording file = recording::read_recording(path, "cannot replay ");
  const auto player = std::make_shared<recording::Player>(path, std::move(file.lines));
  Client client(player, std::move(observer));
  detail::ClientAccess::imitate(client, player->model(), file.max_retries);
  return client;
}

}  // namespace cochat
