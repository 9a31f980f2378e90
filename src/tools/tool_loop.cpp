#include <cochat/error.hpp>
#include <cochat/tool_loop.hpp>
#include <optional>
#include <set>
#include <stop_token>
#include <utility>

#include "base/errors.hpp"
#include "base/json_access.hpp"
#include "tools/call_group.hpp"
#include "tools/round_writer.hpp"

namespace cochat {
namespace tools {
namespace {

void check(const ChatRequest* chat, std::span<const Tool> tools, const ToolLoopOptions& options) {
  const auto refuse = [](const std::string& why) { throw request_error(why); };
  if (chat == nullptr) refuse("the tool loop's chat is null");
  if (chat->n.value_or(1) != 1) refuse("the tool loop follows one choice, so n must be 1");
  if (options.max_rounds < 1) refuse("max_rounds must be 1 or more");
  std::set<std::string_view> names;
  for (const Tool& tool : tools) {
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

ChatRequest request_for(ChatRequest chat, std::span<const Tool> tools, const FirstChoice* spent) {
  chat.tools.clear();
  for (const Tool& tool : tools) chat.tools.push_back(tool.definition());
  if (spent != nullptr) spent->erase_from(chat);
  for (Message& message : chat.messages) {
    // The images of a result that was loaded from JSON would be sent where they were written.
    if (message.role == Role::tool && !message.parts.empty()) message.source = {};
  }
  return chat;
}

async_generator<ChatChunk> ask(const Client& client, ChatRequest request,
                               const ToolLoopOptions& options) {
  async_generator<ChatChunk> answer = client.stream(std::move(request), options.call);
  if (options.stage) return options.stage(std::move(answer));
  return answer;
}

// NOLINTNEXTLINE(readability-function-cognitive-complexity): only one body can yield the events.
async_generator<ToolEvent> loop(Client client, std::shared_ptr<ChatRequest> chat,
                                std::vector<Tool> tools, ToolLoopOptions options) {
  check(chat.get(), tools, options);
  options.call.cache_prompt = true;
  StopFlag stop(std::exchange(options.call.stop_token, {}));
  const GeneratorControl self = co_await this_generator;
  self.on_cancel([&stop] { stop.cancel(); });
  FirstChoice first_choice(*chat);
  const bool needs_approval = options.approve != nullptr;
  const int first_round = needs_approval && !pending_calls(*chat).empty() ? 0 : 1;

  for (int round = first_round; round <= options.max_rounds; ++round) {
    if (round > 0 && options.before_round) {
      co_await options.before_round(round, *chat, tools);
      check(chat.get(), tools, options);
      first_choice.forget_if_changed(*chat);
    }
    stop.check();
    RoundWriter writer(chat, needs_approval);
    if (round == 0) {
      writer.take_up();
    } else {
      const FirstChoice* spent = round > first_round ? &first_choice : nullptr;
      COCHAT_FOR_CO_AWAIT(ChatChunk&& chunk,
                          ask(client, request_for(*chat, tools, spent), options)) {
        writer.add(chunk);
        co_yield ToolEvent(round, std::move(chunk));
      }
      writer.finish();
      if (writer.calls().empty() && !writer.is_paused()) co_return;
    }

    for (std::size_t next = 0; next < writer.calls().size();) {
      const auto group = std::make_shared<CallGroup>(self.executor(), writer, options, stop);
      next = group->gather(tools, next);
      if (needs_approval) co_await group->approve();
      for (ToolCall& call : group->announce()) co_yield ToolEvent(round, std::move(call));
      co_await group->run();
      for (ToolResult& result : group->take_results()) co_yield ToolEvent(round, std::move(result));
      group->check();
      if (group->is_postponed()) co_return;
    }
  }
  throw Error(ErrorKind::limit, "the model was still calling tools at the limit of " +
                                    std::to_string(options.max_rounds) + " rounds (max_rounds)");
}

}  // namespace
}  // namespace tools

ToolEvent::ToolEvent(int round, std::variant<ChatChunk, ToolCall, ToolResult> step)
    : round_(round), step_(std::move(step)) {}

async_generator<ToolEvent> run_tools(Client client, std::shared_ptr<ChatRequest> chat,
                                     std::vector<Tool> tools, ToolLoopOptions options) {
  std::stop_token stop = options.call.stop_token;
  async_generator<ToolEvent> events =
      tools::loop(std::move(client), std::move(chat), std::move(tools), std::move(options));
  events.cancel_on(std::move(stop));
  return events;
}

}  // namespace cochat
