// Gives a model one folder to read, through the official MCP server for files. It needs Node.

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <cochat/mcp.hpp>
#include <cochat/text.hpp>
#include <iostream>

boost::asio::awaitable<void> ask(std::string folder, std::string question) {
  const auto executor = co_await boost::asio::this_coro::executor;
  cochat::mcp::ServerConfig files("files");
  files.command = "npx";
  files.args = {"-y", "@modelcontextprotocol/server-filesystem@2026.8.31", folder};
  cochat::mcp::Options options;
  options.filter = [](const cochat::mcp::ToolInfo& tool) {
    return tool.name.starts_with("read_") || tool.name.starts_with("list_");
  };
  const cochat::mcp::Servers servers(executor, {files}, options);
  const std::vector<cochat::Tool> tools = co_await servers.tools();

  const cochat::Client client(executor, cochat::ClientConfig::from_env());
  const auto chat = std::make_shared<cochat::ChatRequest>();
  chat->messages.push_back(cochat::Message::user(question));
  const cochat::LoopEnd end = co_await cochat::collect(cochat::run_tools(client, chat, tools));
  std::cout << cochat::printable(end.text()) << '\n';
}

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: mcp_folder FOLDER QUESTION");
  boost::asio::io_context io;
  boost::asio::co_spawn(io, ask(argv[1], argv[2]), [](const std::exception_ptr& failure) {
    if (failure) std::rethrow_exception(failure);
  });
  io.run();  // It returns once the server has ended.
} catch (const std::exception& error) {
  std::cerr << cochat::printable(error.what()) << '\n';
  return 1;
}
