// Calls a tool of an MCP server on stdio. It prints this process's CPU microseconds for each call,
// after as many calls to warm up, and the size of a result.
// usage: bench_mcp TOOL ARGUMENTS CALLS AT_ONCE COMMAND...

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <cochat/mcp.hpp>
#include <ctime>
#include <iostream>

namespace {

namespace asio = boost::asio;

asio::awaitable<void> call_often(cochat::Tool tool, std::string arguments, int calls,
                                 std::size_t& size) {
  for (int i = 0; i < calls; ++i) {
    const std::string result = co_await tool.call(arguments);
    size = result.size();
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const int calls = std::stoi(words.at(2));
  const int at_once = std::stoi(words.at(3));
  cochat::mcp::ServerConfig config("bench");
  config.command = words.at(4);
  config.args.assign(words.begin() + 5, words.end());
  cochat::mcp::Options options;
  options.filter = [&](const cochat::mcp::ToolInfo& tool) { return tool.name == words[0]; };

  asio::io_context io;
  const cochat::mcp::Servers servers(io.get_executor(), {config}, options);
  int running = 1;
  const auto on_end = [&](const std::exception_ptr& failure) {
    if (failure) std::rethrow_exception(failure);
    if (--running == 0) io.stop();
  };
  std::vector<cochat::Tool> tools;
  asio::co_spawn(io, servers.tools(), [&](const std::exception_ptr& failure, auto listed) {
    tools = std::move(listed);
    on_end(failure);
  });
  io.run();

  std::size_t size = 0;
  std::clock_t start = 0;
  for (int pass = 0; pass < 2; ++pass) {
    start = std::clock();
    for (running = 0; running < at_once; ++running)
      asio::co_spawn(io, call_often(tools.at(0), words[1], calls / at_once, size), on_end);
    io.restart();
    io.run();
  }
  std::cout << 1e6 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / calls << ' '
            << size << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
