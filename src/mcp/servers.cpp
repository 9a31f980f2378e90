#include <cochat/mcp.hpp>
#include <map>
#include <mutex>

#include "async/single.hpp"
#include "async/task_group.hpp"
#include "base/errors.hpp"
#include "mcp/config/check.hpp"
#include "mcp/protocol/tool_names.hpp"
#include "mcp/server.hpp"

namespace cochat::mcp {
namespace {

void check_options(const Options& options) {
  const auto require = [](std::string_view name, bool is_positive) {
    if (!is_positive) throw param_error(name, std::string(name) + " must be more than 0");
  };
  require("start_timeout", options.start_timeout.count() > 0);
  require("idle_timeout", options.idle_timeout.count() > 0);
  require("call_timeout", options.call_timeout.count() > 0);
  require("message_bytes", options.message_bytes > 0);
  require("max_input_rounds", options.max_input_rounds > 0);
}

}  // namespace

/// What the copies of a handle and its tools share. Its coroutines take it by value, since they may
/// outlive the handle.
class Servers::State {
 public:
  using Self = std::shared_ptr<State>;

  /// A tool of a current list.
  struct Entry {
    std::string name;
    Server* server;
    std::shared_ptr<const ListedTool> listed;
  };

  State(const asio::any_io_executor& executor, std::vector<ServerConfig> configs, Options options)
      : options_(std::make_shared<const Options>(std::move(options))) {
    check_options(*options_);
    check_servers(configs);
    for (ServerConfig& config : configs) {
      const auto context = std::make_shared<const Context>(executor, std::move(config), options_);
      try {
        servers_.push_back(std::make_shared<Server>(context));
      } catch (const Error& error) {
        throw context->explain(error);
      }
    }
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() { begin_closing(); }

  static asio::awaitable<std::vector<ToolInfo>> list(Self self) {
    const std::vector<Entry> entries = co_await async::in_series(self->read_lists());
    std::vector<ToolInfo> all;
    all.reserve(entries.size());
    for (const Entry& entry : entries) all.push_back(*entry.listed);
    co_return all;
  }

  static asio::awaitable<std::vector<Tool>> tools(Self self) {
    const std::vector<Entry> entries = co_await async::in_series(self->read_lists());
    std::vector<Tool> offered;
    for (const Entry& entry : entries) {
      if (!self->options_->filter || self->options_->filter(*entry.listed))
        offered.push_back(make_tool(self, entry));
    }
    co_return offered;
  }

  static asio::awaitable<void> update(Self self, std::vector<Tool>& all) {
    std::vector<Tool> current = co_await tools(self);
    std::map<std::string_view, const Tool*> earlier;
    for (const Tool& tool : all) earlier.emplace(tool.definition().name, &tool);
    for (Tool& tool : current) {
      const auto found = earlier.find(tool.definition().name);
      if (found == earlier.end()) continue;
      const Tool& old = *found->second;
      tool.set_exclusive(old.is_exclusive())
          .set_timeout(old.timeout())
          .set_idle_timeout(old.idle_timeout());
    }
    const auto is_ours = [&](const Tool& tool) {
      return self->find(tool.definition().name) != nullptr;
    };
    const auto place = std::ranges::find_if(all, is_ours) - all.begin();
    std::erase_if(all, is_ours);
    all.insert(all.begin() + place, std::make_move_iterator(current.begin()),
               std::make_move_iterator(current.end()));
  }

  std::shared_ptr<const ToolInfo> find(std::string_view name) const {
    const std::lock_guard lock(mutex_);
    const auto found = known_.find(name);
    if (found == known_.end()) return nullptr;
    if (auto listed = found->second.listed.lock()) return listed;
    const auto gone = std::make_shared<ToolInfo>();
    std::tie(gone->server, gone->name) = found->second.key;
    return gone;
  }

  static asio::awaitable<void> close(Self self) {
    self->begin_closing();
    for (const auto& server : self->servers_) co_await server->wait_until_closed();
  }

 private:
  struct Known {
    ToolNames::Key key;
    std::weak_ptr<const ListedTool> listed;
  };

  void begin_closing() {
    for (const auto& server : servers_) server->close();
  }

  /// It holds the server, since a context that is destroyed ends its coroutines in any order.
  static async::TaskGroup::Task read_list(std::shared_ptr<Server> server, ListedTools& into) {
    ListedTools tools = co_await server->list();
    into = std::move(tools);
  }

  asio::awaitable<std::vector<Entry>> read_lists() {
    std::vector<ListedTools> lists(servers_.size());
    async::TaskGroup tasks(co_await asio::this_coro::executor);
    for (std::size_t i = 0; i < servers_.size(); ++i) tasks.spawn(read_list(servers_[i], lists[i]));
    co_await tasks.join();
    co_return name_tools(lists);
  }

  std::vector<Entry> name_tools(const std::vector<ListedTools>& lists) {
    std::vector<ToolNames::Key> keys;
    std::vector<Entry> entries;
    for (std::size_t i = 0; i < lists.size(); ++i) {
      for (const auto& tool : lists[i]) {
        keys.emplace_back(servers_[i]->name(), tool->name);
        entries.push_back({"", servers_[i].get(), tool});
      }
    }
    const std::lock_guard lock(mutex_);
    names_.add(keys);
    for (std::size_t i = 0; i < entries.size(); ++i) {
      entries[i].name = names_.of(keys[i]);
      known_[entries[i].name] = {keys[i], entries[i].listed};
    }
    return entries;
  }

  static Tool make_tool(const Self& self, const Entry& entry) {
    const auto handler = [self, server = entry.server, listed = entry.listed](
                             const json::object& arguments, const ToolContext& call) {
      return server->call(*listed, arguments, call);
    };
    Tool tool(ToolDefinition(entry.name, entry.listed->description, entry.listed->schema), handler);
    tool.set_idle_timeout(self->options_->idle_timeout).set_timeout(self->options_->call_timeout);
    return tool;
  }

  std::shared_ptr<const Options> options_;
  std::vector<std::shared_ptr<Server>> servers_;
  mutable std::mutex mutex_;
  ToolNames names_;
  std::map<std::string, Known, std::less<>> known_;  // With those that have gone.
};

Servers::Servers(const asio::any_io_executor& executor, std::vector<ServerConfig> servers,
                 Options options)
    : state_(std::make_shared<State>(executor, std::move(servers), std::move(options))) {}

asio::awaitable<std::vector<Tool>> Servers::tools() const { return State::tools(state_); }

asio::awaitable<std::vector<ToolInfo>> Servers::list() const { return State::list(state_); }

decltype(ToolLoopOptions::before_round) Servers::updater() const {
  return [state = state_](int, ChatRequest&, std::vector<Tool>& tools) {
    return State::update(state, tools);
  };
}

std::shared_ptr<const ToolInfo> Servers::find(std::string_view name) const {
  return state_->find(name);
}

asio::awaitable<void> Servers::close() const { return State::close(state_); }

}  // namespace cochat::mcp
