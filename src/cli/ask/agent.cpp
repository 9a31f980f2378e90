#include "cli/ask/agent.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/asio/co_spawn.hpp>
#include <charconv>
#include <cochat/backend.hpp>

#include "cli/common/flags.hpp"
#include "cli/common/input.hpp"
#include "platform/program.hpp"

namespace cochat::cli {
namespace {

constexpr std::size_t note_bytes = 300;

/// A tool loop asks for streams, and this gives it whole answers as such.
class Unstreamed final : public Backend {
 public:
  explicit Unstreamed(Client client) : client_(std::move(client)) {}

  async_generator<ChatChunk> stream(ChatRequest request, CallOptions options) override {
    const ChatCompletion whole = co_await client_.complete(std::move(request), std::move(options));
    for (ChatChunk& chunk : whole.to_chunks()) co_yield std::move(chunk);
  }

 private:
  Client client_;
};

/// With no pattern all of them start, so that their tools can be listed.
std::vector<mcp::ServerConfig> servers_to_start(const AgentFlags& flags) {
  std::vector<std::string> excluded;
  std::vector<mcp::ServerConfig> servers =
      mcp::load_config(*flags.file, [&](std::string_view name) {
        const bool is_wanted =
            flags.patterns.empty() || mcp::AllowList(flags.patterns).may_allow(name);
        if (!is_wanted) excluded.push_back(printable_line(name));
        return is_wanted;
      });
  if (!servers.empty()) return servers;
  if (excluded.empty()) throw UsageError(*flags.file + " has no server that is enabled");
  throw UsageError(fmt::format(
      "--allow-tool takes one pattern, whose server is all before its last /, and none names "
      "an enabled server of {}, which has: {}",
      *flags.file, fmt::join(excluded, ", ")));
}

mcp::Servers make_servers(boost::asio::io_context& io, const AgentFlags& flags,
                          const ClientConfig& config) {
  if (flags.tool_timeout.count() == 0) throw UsageError("--tool-timeout must be more than 0");
  mcp::Options options;
  options.filter = [allowed = mcp::AllowList(flags.patterns)](const mcp::ToolInfo& tool) {
    return allowed.allows(tool.server, tool.name);
  };
  options.on_warning = [](std::string_view text) {
    print_error("warning: " + printable_line(text));
  };
  if (config.observer.on_wire) {
    options.on_log = [](std::string_view server, std::string_view line) {
      write_now(stderr, printable_line(fmt::format("{} ! {}", server, line)) + '\n');
    };
    options.on_message = [](std::string_view server, bool is_sent, std::string_view json) {
      write_now(stderr,
                printable_line(fmt::format("{} {} {}", server, is_sent ? '>' : '<', json)) + '\n');
    };
  }
  options.idle_timeout = flags.tool_timeout;
  options.call_timeout = std::max(options.call_timeout, flags.tool_timeout);
  options.start_timeout = std::max(options.start_timeout, flags.tool_timeout);
  options.tls = config.tls;
  options.proxy = config.proxy;
  options.http2 = config.http2;
  return reading("",
                 [&] { return mcp::Servers(io.get_executor(), servers_to_start(flags), options); });
}

/// A line about any step but a chunk, or empty.
std::string describe(const ToolEvent& event, const mcp::Servers& servers) {
  const auto name_of = [&](const ToolCall& call) {
    const auto tool = servers.find(call.name);
    return tool ? tool->server + '/' + tool->name : call.name;
  };
  const auto line = [&](const ToolCall& call, std::string_view join, std::string_view text,
                        std::size_t bytes = note_bytes) {
    return printable_line(name_of(call), note_bytes).append(join) + printable_line(text, bytes);
  };
  if (const ToolCall* call = event.call()) return "calling " + line(*call, " ", call->arguments);
  if (const ToolProgress* progress = event.progress())
    return line(progress->call, ": ", progress->text);
  if (const ToolResult* result = event.result())
    return line(result->call, ": ", result->content,
                result->is_error ? 8 * note_bytes : note_bytes);
  if (const RetryInfo* retry = event.retry())
    return "asking again, since " + printable_line(retry->error.what());
  const bool begins_summary = event.summary() != nullptr && !event.summary()->text;
  return begins_summary ? "summarising the older rounds, to save room" : "";
}

/// Shows the steps. What a model says between them is no part of an answer that must be JSON.
async_generator<ToolEvent> shown(async_generator<ToolEvent> events, mcp::Servers servers,
                                 AnswerPrinter& printer, bool keeps_only_last) {
  COCHAT_FOR_CO_AWAIT(ToolEvent&& event, events) {
    if (const std::string line = describe(event, servers); !line.empty()) printer.note(line);
    if (keeps_only_last && event.chunk() != nullptr) continue;
    if (keeps_only_last && event.end() != nullptr) {
      for (ChatChunk& chunk : event.end()->last.to_chunks())
        co_yield ToolEvent(event.round(), std::move(chunk));
    }
    co_yield std::move(event);
  }
}

}  // namespace

void AgentFlags::add_to(CLI::App& command) {
  const auto set_size = [this](const std::string& text) {
    compact_at.reset();
    if (text == "off") return;
    const auto [end, error] =
        std::from_chars(text.data(), text.data() + text.size(), compact_at.emplace());
    if (error != std::errc() || *end != '\0' || *compact_at < 1)
      throw CLI::ValidationError("--compact-at", "must be a number of tokens above 0, or off");
  };
  CLI::Option* mcp =
      command.add_option("--mcp", file, "An mcpServers file, for the tools of its servers");
  mcp->type_name("FILE")->group("Tools");
  const std::vector<CLI::Option*> options{
      command.add_option("--allow-tool", patterns, "Let these run; * is any text; may be repeated")
          ->type_name("[SERVER/]TOOL")
          ->allow_extra_args(false),
      command.add_option("--max-rounds", max_rounds, "How often the model may be asked [100]")
          ->check(CLI::Range(1, std::numeric_limits<int>::max()).description("")),
      add_seconds(command, "--tool-timeout", tool_timeout, "The silence that a call may keep [60]"),
      command
          .add_option_function<std::string>("--compact-at", set_size,
                                            "Summarise at this size, or off [100000]")
          ->type_name("TOKENS"),
  };
  for (CLI::Option* option : options) option->needs(mcp)->group("Tools");
}

Agent::Agent(boost::asio::io_context& io, const AgentFlags& flags, const ClientConfig& config)
    : io_(io), flags_(flags), servers_(make_servers(io, flags, config)) {
  // A reader that leaves must not cost the servers their orderly end.
  platform::survive_broken_pipes();
}

Agent::~Agent() {
  io_.restart();
  boost::asio::co_spawn(io_, servers_.close(),
                        [&io = io_](const std::exception_ptr&) { io.stop(); });
  io_.run();
}

boost::asio::awaitable<void> Agent::check_patterns() {
  const std::vector<mcp::ToolInfo> all = co_await servers_.list();
  const std::vector<std::string> unmatched = mcp::AllowList(flags_.patterns).unmatched(all);
  for (const std::string& pattern : unmatched)
    print_error("warning: no tool matches --allow-tool " + pattern);
  if (unmatched.size() < flags_.patterns.size()) co_return;
  if (all.empty()) throw UsageError("the servers in " + *flags_.file + " have no tools");
  std::string listing =
      "no tool is allowed; choose with --allow-tool [SERVER/]TOOL, where * is any text:";
  for (mcp::ToolInfo tool : all) {
    std::ranges::replace(tool.name, '/', '*');
    listing +=
        fmt::format("\n  {:<32}  {}", printable_line(tool.server + '/' + tool.name, note_bytes),
                    printable_line(tool.description, 60));
  }
  throw UsageError(listing);
}

boost::asio::awaitable<void> Agent::answer(Client client, ChatRequest request, bool is_streamed,
                                           AnswerPrinter& printer, CallOptions options) {
  co_await check_patterns();
  has_tools_ = true;
  ToolLoopOptions loop;
  loop.call = std::move(options);
  loop.max_rounds = flags_.max_rounds;
  loop.compact_at = flags_.compact_at;
  loop.before_round = servers_.updater();
  if (!is_streamed) client = Client(std::make_shared<Unstreamed>(client));
  const bool wants_json =
      request.response_format && request.response_format->type != ResponseFormat::text;
  const auto chat = std::make_shared<ChatRequest>(std::move(request));
  async_generator<ChatChunk> chunks =
      to_chunks(shown(run_tools(client, chat, {}, loop), servers_, printer, wants_json));
  COCHAT_FOR_CO_AWAIT(const ChatChunk& chunk, chunks) printer.add(chunk);
}

}  // namespace cochat::cli
