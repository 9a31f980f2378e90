// A coding agent for one folder. It asks before each edit.
#include <boost/asio/io_context.hpp>
#include <cochat/cochat.hpp>
#include <iostream>

#include "tools.hpp"

namespace asio = boost::asio;
using namespace cochat;

constexpr const char* usage = "usage: coding_agent FOLDER TASK [--record FILE | --replay FILE]";
bool is_mid_line = false;

std::shared_ptr<ChatRequest> chat_about(std::string task) {
  const Message rules = Message::system("You work on the files in one folder. Be brief.");
  return std::make_shared<ChatRequest>(std::vector{rules, Message::user(std::move(task))});
}

void note(const std::string& text) {
  if (std::exchange(is_mid_line, false)) std::cout << '\n';
  std::cerr << printable("[" + text + "]\n");
}

void show(const ToolEvent& event, const std::string& who = "") {
  if (who.empty() && event.chunk() && !event.chunk()->text().empty()) {
    std::cout << printable(event.chunk()->text()) << std::flush;
    is_mid_line = true;
  }
  if (const ToolCall* call = event.call()) note(who + call->name + ' ' + call->arguments);
  if (event.retry()) note(who + "asking again: " + event.retry()->error.what());
  if (event.result() && event.result()->is_error) note(who + event.result()->content);
  if (event.summary() && !event.summary()->text) note(who + "summarising the old rounds");
  if (event.end()) note(who + to_string(event.end()->spent));
  if (const ToolProgress* news = event.progress()) {
    news->event ? show(*news->event, news->call.name + ": ") : note(who + news->text);
  }
}

asio::awaitable<void> work(Client client, Folder& folder, std::string task) {
  client = with_budget(client, Budget::tokens(2'000'000));
  ToolLoopOptions options;
  options.max_rounds = 100;
  options.compact_at = 100'000;
  options.retry_after_text = true;
  options.approve = [&](const ToolCall& call) -> asio::awaitable<Approval> {
    if (call.name != "edit") co_return Approval::allow();
    note("enter y to allow the edit " + call.arguments);
    std::string reply;
    co_await run_blocking(folder.pool(), [&] { std::getline(std::cin, reply); });
    co_return reply == "y" || reply == "Y" || reply == "yes" ? Approval::allow() : Approval::deny();
  };

  const std::vector<Tool> readers{folder.read(), folder.search()};
  const auto helper = [&](Question asked, ToolContext call) -> asio::awaitable<std::string> {
    LoopEnd end = co_await run_sub_agent(call, client, chat_about(asked.text), readers, options);
    co_return end.text();
  };
  const std::vector<Tool> tools{folder.read(), folder.search(), folder.edit(),
                                Tool("delegate", "Has a helper search the files", helper)};
  COCHAT_FOR_CO_AWAIT(const ToolEvent& event, run_tools(client, chat_about(task), tools, options)) {
    show(event);
    if (event.end()) event.end()->text();  // It throws, and says why, unless the model answered.
  }
}

int main(int argc, char** argv) try {
  const std::string flag = argc == 5 ? argv[3] : "";
  if (argc != 3 && flag != "--record" && flag != "--replay") throw std::runtime_error(usage);
  asio::io_context io;
  Folder folder(argv[1]);
  Client client(io.get_executor(), ClientConfig::from_env());
  if (argc == 5) client = flag == "--record" ? with_recording(client, argv[4]) : replay(argv[4]);
  asio::co_spawn(io, work(client, folder, argv[2]), [](const std::exception_ptr& failure) {
    if (failure) std::rethrow_exception(failure);
  });
  io.run();
} catch (const std::exception& error) {
  std::cerr << printable(error.what()) << '\n';
  return 1;
}
