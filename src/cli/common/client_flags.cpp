#include "cli/common/client_flags.hpp"

#include <cochat/dry_run.hpp>
#include <cochat/json.hpp>
#include <cochat/recording.hpp>
#include <cochat/shared_key.hpp>
#include <cochat/text.hpp>
#include <memory>
#include <mutex>
#include <sstream>

#include "cli/common/flags.hpp"
#include "cli/common/input.hpp"
#include "cli/common/terminal.hpp"

namespace cochat::cli {
namespace {

/// Each line starts with the call's number, and ">" or "<". Calls may run on several threads.
void log_wire(const WireText& wire) {
  const std::string mark =
      std::to_string(wire.call_id) + (wire.direction == WireText::sent ? " >" : " <");
  std::string lines;
  std::istringstream text(printable(wire.text));
  for (std::string line; std::getline(text, line);) {
    lines.append(mark).append(line.empty() ? "" : " ").append(line) += '\n';
  }
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  write_now(stderr, lines);
}

std::pair<std::string, std::string> parse_header(const std::string& line) {
  const std::size_t colon = line.find(':');
  if (colon == std::string::npos) throw UsageError("--header needs the form \"Name: value\"");
  const std::size_t value = std::min(line.find_first_not_of(' ', colon + 1), line.size());
  return {line.substr(0, colon), line.substr(value)};
}

template <class Value>
CLI::Option* add_name(CLI::App& command, const std::string& flag, std::optional<Value>& value,
                      Value (*named)(std::string_view), const std::string& help) {
  const auto store = [&value, flag, named](const std::string& name) {
    value = reading(flag, [&] { return named(name); });
  };
  return command.add_option_function<std::string>(flag, store, help)->type_name("NAME");
}

}  // namespace

void ClientFlags::add_to(CLI::App& command) {
  const std::vector<CLI::Option*> options{
      command.add_option("--base-url", base_url, "The server [OPENAI_BASE_URL]")->type_name("URL"),
      add_name(command, "--api", api, api_named,
               "chat, responses, messages or gemini [COCHAT_API]"),
      add_name(command, "--cloud", cloud, cloud_named,
               "vertex, bedrock, foundry, azure or none [COCHAT_CLOUD]"),
      command
          .add_option("--key-command", key_command, "A shell command that prints a bearer token")
          ->type_name("COMMAND"),
      command.add_option("-m,--model", model, "The model [OPENAI_MODEL]")->type_name("NAME"),
      command.add_option("--max-retries", max_retries, "Retries of a call that gave no output")
          ->check(CLI::Range(0, 1000).description("")),
      command.add_option("--max-tool-calls", max_tool_calls, "In one answer [128]")
          ->check(CLI::Range(1, 100'000).description("")),
      add_seconds(command, "--connect-timeout", timeouts.connect, "To connect, with TLS [10]"),
      add_seconds(command, "--first-token-timeout", timeouts.first_token, "To first output [600]"),
      add_seconds(command, "--idle-timeout", timeouts.idle, "Between events [300]"),
      add_seconds(command, "--timeout", timeouts.total, "For a whole call with its retries"),
      command.add_option("--ca-file", ca_file, "PEM certificates to trust")->type_name("FILE"),
      command.add_option("--proxy", proxy, "An HTTP proxy, used for every host")->type_name("URL"),
      command.add_flag("--http1", http1, "Never use HTTP/2"),
      command.add_option("--header", headers, "An extra header; may be repeated")
          ->type_name("'NAME: VALUE'")
          ->allow_extra_args(false),
      command.add_option("--extra-body", extra_body, "More members for each request's body")
          ->type_name("JSON"),
      command.add_flag("--no-adapt", no_adapt,
                       "Never send a refused request again in another spelling"),
      command.add_option("--drop", dropped, "Leave this out if the API lacks it; may be repeated")
          ->type_name("MEMBER")
          ->allow_extra_args(false),
      command.add_flag("--thinking-budget", thinking_budget,
                       "For Claude before 4.6, and Gemini before 3"),
      command.add_flag("--verbose", verbose, "Show what is sent and received, without secrets"),
      command.add_flag("--dry-run", dry_run, "Answer offline, with no server and no model"),
      command.add_option("--record", record_file, "Add each call and its answer to a file")
          ->type_name("FILE"),
      command.add_option("--replay", replay_file, "Answer offline, from a file of --record")
          ->type_name("FILE")
          ->excludes("--record", "--dry-run"),
  };
  for (CLI::Option* option : options) option->group("Server");
}

ClientConfig ClientFlags::config() const {
  ClientConfig config = reading("", [&] {
    return ClientConfig::from_env_for(api ? *api : ClientConfig::from_env().api,
                                      base_url.value_or(""), cloud);
  });
  if (key_command) {
    config.api_key_provider = key_from_command(*key_command);
    config.api_key_source = "the output of --key-command";
  }
  config.drop_unsupported = dropped;
  config.use_thinking_budget = thinking_budget;
  config.base_url = base_url.value_or(config.base_url);
  config.model = model.value_or(config.model);
  config.max_retries = max_retries.value_or(config.max_retries);
  config.limits.tool_calls = max_tool_calls;
  config.adapt = !no_adapt;
  config.http2 = !http1;
  config.timeouts = timeouts;
  if (verbose) config.observer.on_wire = log_wire;
  config.tls.ca_file = ca_file.value_or(config.tls.ca_file);
  config.proxy.url = proxy.value_or(config.proxy.url);
  for (const std::string& line : headers) config.headers.push_back(parse_header(line));
  if (extra_body) {
    const boost::json::value json =
        reading("--extra-body", [&] { return parse_json(*extra_body); });
    if (!json.is_object()) throw UsageError("--extra-body must be a JSON object");
    for (const auto& [name, value] : json.get_object()) config.extra_body[name] = value;
  }
  return config;
}

Client ClientFlags::client(const boost::asio::any_io_executor& executor,
                           ClientConfig settings) const {
  return recorded([&] { return upstream(executor, settings); }, settings.observer);
}

Client ClientFlags::recorded(const std::function<Client()>& make, const Observer& observer) const {
  if (replay_file && !player) player = reading("", [&] { return replay(*replay_file, observer); });
  if (player) return *player;
  const Client live = make();
  return record_file ? reading("", [&] { return with_recording(live, *record_file); }) : live;
}

Client ClientFlags::upstream(const boost::asio::any_io_executor& executor,
                             ClientConfig settings) const {
  if (dry_run) {
    DryRunConfig offline;
    offline.max_recorded_calls = 0;
    if (!settings.model.empty()) offline.model = settings.model;
    return Client(std::make_shared<DryRunBackend>(offline), std::move(settings.observer));
  }
  return reading("", [&] { return Client(executor, std::move(settings)); });
}

void ClientFlags::protect_recording(const std::optional<std::string>& output) const {
  if (output)
    refuse_to_overwrite(*output, record_file ? record_file : replay_file, "the recording");
}

}  // namespace cochat::cli
