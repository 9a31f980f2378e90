#include <cochat/json.hpp>
#include <cochat/mcp_config.hpp>
#include <cochat/text.hpp>
#include <filesystem>
#include <system_error>

#include "base/errors.hpp"
#include "base/json_access.hpp"
#include "base/json_file.hpp"
#include "mcp/config/check.hpp"
#include "mcp/config/variables.hpp"
#include "platform/path.hpp"

namespace cochat::mcp {
namespace {

namespace fs = std::filesystem;

/// Runs `read`, and puts `subject` before what is wrong.
template <class Read>
auto reading(const std::string& subject, Read read) {
  try {
    return read();
  } catch (const Error& error) {
    throw request_error(subject + error.what());
  } catch (const std::system_error& error) {
    throw request_error(subject + "cannot be read: " + error.code().message());
  }
}

/// So that `streamableHttp` is `streamable-http`, and `mcp_servers` is `mcpServers`.
std::string plain_word(std::string_view word) {
  std::string plain = lower_case(word);
  std::erase_if(plain, [](char c) { return !is_letter_or_digit(c); });
  return plain;
}

const json::value* setting(const json::value& entry, std::string_view name) {
  if (const json::value* exact = member(&entry, name); exact != nullptr || !entry.is_object())
    return exact;
  for (const auto& [key, value] : entry.get_object()) {
    if (is_letter_or_digit(key.empty() ? ' ' : key[0]) && plain_word(key) == plain_word(name) &&
        !value.is_null())
      return &value;
  }
  return nullptr;
}

/// Reads one server of the file.
class EntryReader {
 public:
  EntryReader(const json::value& entry, fs::path workspace)
      : entry_(&entry), workspace_(std::move(workspace)) {
    if (!entry.is_object()) throw request_error("it must be an object with a command or a url");
  }

  bool is_disabled() const { return flag("disabled", false) || !flag("enabled", true); }

  void read(ServerConfig& server) const {
    if (flag("sandboxEnabled", false)) {
      throw request_error(
          "cochat has no sandbox; remove sandboxEnabled, or start the command through one");
    }
    const std::string type = plain_word(text("type"));
    if (type == "sse") {
      throw request_error(
          "the type \"sse\" is an old transport that cochat lacks; use the type \"http\" with "
          "the server's Streamable HTTP endpoint, which often ends in /mcp");
    }
    if (!is_one_of(type, {"", "stdio", "http", "streamablehttp"}))
      throw request_error("type must be \"stdio\" or \"http\"");
    if (type != "stdio") server.url = trimmed(text("url"));
    if (type == "stdio" || type.empty()) server.command = text("command");
    if (!type.empty() && server.url.empty() && server.command.empty())
      throw request_error(type == "stdio" ? "it needs a command" : "it needs a url");
    if (server.url.empty()) return read_process(server);
    for (const auto& [name, value] : texts("headers"))
      server.headers.emplace_back(name, trimmed(value));
  }

 private:
  bool flag(const std::string& name, bool fallback) const {
    const json::value* value = setting(*entry_, name);
    if (value != nullptr && !value->is_bool()) throw request_error(name + " must be true or false");
    return value != nullptr ? value->get_bool() : fallback;
  }

  void read_process(ServerConfig& server) const {
    server.cwd = path("cwd");
    server.env = texts("env");
    if (const std::string file = path("envFile"); !file.empty()) {
      server.env.merge(reading("envFile " + file + ": ",
                               [&] { return parse_env_file(decode_text(bytes_of_file(file))); }));
    }
    const json::value* args = setting(*entry_, "args");
    if (args != nullptr && !args->is_array())
      throw request_error(R"(args must be a list, such as ["-y", "a-package"])");
    // mcp-remote expands these itself, which keeps a token out of the list of processes.
    for (const json::value& each : items_of(args))
      server.args.push_back(expanded("args", each, server.env));
  }

  std::string expanded(const std::string& subject, const json::value& value,
                       const Variables& kept = {}) const {
    if (value.is_string())
      return reading(subject + ": ",
                     [&] { return expand_variables(text_of(&value), workspace_, kept); });
    if (value.is_structured() || value.is_null()) throw request_error(subject + " must hold text");
    return to_json(value);
  }

  std::string text(const std::string& name) const {
    const json::value* value = setting(*entry_, name);
    return value == nullptr ? "" : expanded(name, *value);
  }

  std::string path(const std::string& name) const {
    const std::string written = text(name);
    return written.empty() ? "" : path_text(workspace_ / path_of(written));
  }

  Variables texts(const std::string& name) const {
    Variables all;
    const json::value* members = setting(*entry_, name);
    if (members == nullptr) return all;
    if (!members->is_object())
      throw request_error(name + R"( must be an object, as in {"NAME": "value"})");
    for (const auto& [key, value] : members->get_object()) {
      if (!value.is_null()) all.emplace(key, expanded(name + '.' + std::string(key), value));
    }
    return all;
  }

  const json::value* entry_;
  fs::path workspace_;
};

std::vector<ServerConfig> read_servers(const json::value& file, const fs::path& folder,
                                       const std::function<bool(std::string_view)>& is_wanted) {
  // An editor keeps the file in a folder of its own, and starts servers in the one above.
  const bool is_editors = is_one_of(path_text(folder.filename()), {".vscode", ".cursor"});
  const fs::path workspace = is_editors ? folder.parent_path() : folder;
  const json::value* section = setting(file, "mcp");  // In VS Code's settings.
  std::vector<ServerConfig> servers;
  bool has_list = false;
  for (const json::value* list :
       {setting(file, "mcpServers"), setting(file, "servers"), member(section, "servers")}) {
    if (list == nullptr) continue;
    if (!list->is_object())
      throw request_error("its servers must be an object with a member for each");
    has_list = true;
    for (const json::key_value_pair& each : list->get_object()) {
      if (is_wanted && !is_wanted(each.key())) continue;
      reading(about(each.key(), ""), [&] {
        const EntryReader entry(each.value(), workspace);
        if (entry.is_disabled()) return;
        ServerConfig& server = servers.emplace_back(each.key());
        entry.read(server);
        if (is_editors && server.url.empty() && server.cwd.empty())
          server.cwd = path_text(workspace);
      });
    }
  }
  if (!has_list) throw request_error(R"(it has no member "mcpServers" or "servers")");
  check_servers(servers);
  return servers;
}

}  // namespace

std::vector<ServerConfig> load_config(const std::string& path,
                                      const std::function<bool(std::string_view)>& is_wanted) {
  return reading(path + ": ", [&] {
    const json::value file = parse_json_with_comments(bytes_of_file(path));
    return read_servers(file, platform::normal_path(path_of(path)).parent_path(), is_wanted);
  });
}

}  // namespace cochat::mcp
