#include <cochat/error.hpp>
#include <cochat/tool_loop.hpp>
#include <set>
#include <stop_token>
#include <utility>

#include "stages/tools/call_group.hpp"
#include "stages/tools/turn.hpp"

namespace cochat {
namespace tools {
namespace {

void check(const ChatRequest* chat, std::span<const Tool> tools, const ToolLoopOptions& options) {
  const auto refuse = [](const std::string& why) { throw Error(ErrorKind::invalid_request, why); };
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

ChatRequest request_for(ChatRequest chat, std::span<const Tool> tools, int round) {
  chat.tools.clear();
  for (const Tool& tool : tools) chat.tools.push_back(tool.definition());
  if (round > 1) chat.tool_choice.reset();  // A demand for a call would never let the loop end.
  return chat;
}

async_generator<ToolEvent> loop(Client client, std::shared_ptr<ChatRequest> chat,
                                std::vector<Tool> tools, ToolLoopOptions options) {
  check(chat.get(), tools, options);
  // A plain handler may cancel the loop before the cancellation slot can tell its group.
  bool is_cancelled = false;
  detail::GeneratorState* const self = co_await detail::this_generator;
  self->on_cancel(detail::UniqueCallback([&is_cancelled] { is_cancelled = true; }));

  for (int round = 1; round <= options.max_rounds; ++round) {
    Turn turn(chat);
    async_generator<ChatChunk> answer =
        client.stream(request_for(*chat, tools, round), options.call);
    if (options.stage) answer = options.stage(std::move(answer));
    COCHAT_FOR_CO_AWAIT(ChatChunk&& chunk, answer) {
      turn.add(chunk);
      co_yield ToolEvent(round, std::move(chunk));
    }
    turn.finish();
    if (turn.calls().empty()) co_return;

    for (std::size_t next = 0; next < turn.calls().size();) {
      const std::size_t first = next;
      const std::size_t last = end_of_group(turn, tools, first);
      for (; next < last; ++next) co_yield ToolEvent(round, turn.calls()[next]);
      std::vector<ToolResult> results = co_await run_group(turn, tools, first, last, is_cancelled);
      for (ToolResult& result : results) co_yield ToolEvent(round, std::move(result));
    }
  }
  throw Error(ErrorKind::limit, "the model was still calling tools at the limit of " +
                                    std::to_string(options.max_rounds) + " rounds (max_rounds)");
}

}  // namespace
}  // namespace tools

async_generator<ToolEvent> run_tools(Client client, std::shared_ptr<ChatRequest> chat,
                                     std::vector<Tool> tools, ToolLoopOptions options) {
  std::stop_token stop = std::exchange(options.call.stop_token, {});
  async_generator<ToolEvent> events =
      tools::loop(std::move(client), std::move(chat), std::move(tools), std::move(options));
  events.cancel_on(std::move(stop));
  return events;
}

}  // namespace cochat
