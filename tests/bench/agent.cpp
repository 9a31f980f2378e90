// Runs a tool loop with compaction, and prints the CPU time of a round early and late in the run.
//
// usage: bench_agent ROUNDS ROUNDS_IN_A_LOOP
//
// The model is in this process and costs next to nothing, so that nothing hides the loop's own
// work.

#include <boost/asio/io_context.hpp>
#include <cochat/json.hpp>
#include <cochat/tool_loop.hpp>
#include <ctime>
#include <iostream>
#include <string>
#include <vector>

namespace {

namespace asio = boost::asio;
using namespace cochat;

class Model final : public Backend {
 public:
  async_generator<ChatChunk> stream(ChatRequest request, CallOptions) override {
    if (request.tools.empty()) {
      co_yield ChatChunk(std::string(2000, 's'));
      co_return;
    }
    // It encodes the request, as any real backend must.
    const auto tokens = static_cast<std::int64_t>(to_json(request).size() / 4);
    std::vector<ToolCallDelta> calls(1);
    calls[0] = ToolCallDelta(0, "call_" + std::to_string(++calls_), "read", "{}");
    co_yield ChatChunk(ChoiceDelta().set_tool_calls(calls)).set_usage(Usage(tokens, 10));
  }

 private:
  int calls_ = 0;
};

asio::awaitable<void> run(std::size_t rounds, int rounds_in_a_loop) {
  const Client client(std::make_shared<Model>());
  const auto chat = std::make_shared<ChatRequest>();
  chat->messages.push_back(Message::system("The rules."));
  chat->messages.push_back(Message::user("The task."));
  const std::vector<Tool> tools(1, Tool("read", "", [] { return std::string(1000, 'x'); }));
  std::vector<std::clock_t> starts;
  ToolLoopOptions options;
  options.max_rounds = rounds_in_a_loop;
  options.compact_at = 16'000;
  options.approve = [](const ToolCall&) -> asio::awaitable<Approval> {
    co_return Approval::allow();
  };
  options.before_round = [&](int, ChatRequest&, std::vector<Tool>&) -> asio::awaitable<void> {
    starts.push_back(std::clock());
    co_return;
  };
  while (starts.size() < rounds) {
    try {
      co_await collect(run_tools(client, chat, tools, options));
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::limit) throw;
    }
  }
  // The second tenth of the run, and the last.
  const std::size_t tenth = rounds / 10;
  for (const std::size_t first : {tenth, rounds - 1 - tenth}) {
    const auto ticks = static_cast<double>(starts[first + tenth] - starts[first]);
    std::cout << ticks * 1e6 / CLOCKS_PER_SEC / static_cast<double>(tenth) << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: bench_agent ROUNDS ROUNDS_IN_A_LOOP\n";
    return 2;
  }
  asio::io_context io(1);
  asio::co_spawn(io, run(std::stoul(argv[1]), std::stoi(argv[2])),
                 [](const std::exception_ptr& failure) {
                   if (failure) std::rethrow_exception(failure);
                 });
  io.run();
}
