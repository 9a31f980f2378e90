#pragma once

#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <cochat/tool_loop.hpp>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "async/wakeup.hpp"
#include "support/scripted.hpp"

namespace cochat::test {

struct Sum {
  int a = 0;
  int b = 0;
};
BOOST_DESCRIBE_STRUCT(Sum, (), (a, b))

/// A tool loop with "add", and with tools that wait until the test lets them end.
class ToolLoop : public Scripted {
 protected:
  async_generator<ToolEvent> loop() { return run_tools(client, chat, tools, options); }

  void script_calls(const std::vector<std::string>& names) {
    DryRunReply reply;
    for (const std::string& name : names) reply.tool_call(name, "{}");
    script({reply, DryRunReply("Done.")});
  }

  Tool& add_slow_tool(const std::string& name) {
    return tools.emplace_back(name, "Waits", [this, name] { return wait_as(name); });
  }
  void let_end(const std::string& name) { waiting_.at(name).lock()->notify(); }

  LoopEnd run_to_end() { return run(io, collect(loop())); }

  /// Each message after the user's, as "role: content" with its calls.
  std::vector<std::string> transcript() const {
    std::vector<std::string> lines;
    for (const Message& message : std::span(chat->messages).subspan(1)) {
      lines.push_back(std::string(message.role.name()) + ": " + message.content);
      for (const ToolCall& call : message.tool_calls) lines.back() += call.name + call.arguments;
    }
    return lines;
  }

  std::shared_ptr<ChatRequest> chat = std::make_shared<ChatRequest>(asking("Hi"));
  std::vector<std::string> log;
  std::vector<Tool> tools{Tool("add", "Adds", [this](const Sum& sum) {
    log.emplace_back("add");
    return sum.a + sum.b;
  })};
  ToolLoopOptions options;

 private:
  asio::awaitable<std::string> wait_as(std::string name) {
    const auto wakeup = std::make_shared<async::Wakeup>(io.get_executor());
    waiting_[name] = wakeup;
    log.push_back("start " + name);
    try {
      co_await wakeup->wait();
    } catch (const boost::system::system_error&) {
      log.push_back("cancel " + name);
      throw;
    }
    log.push_back("end " + name);
    co_return name + " is done";
  }

  std::map<std::string, std::weak_ptr<async::Wakeup>> waiting_;
};

}  // namespace cochat::test
