// An MCP server on stdio that does what a test's calls tell it to, however wrong. It shares no code
// with the library. Its arguments are traits:
//   modern            speaks only 2026-07-28
//   ignores_probe     and exits_at_probe: how a legacy one takes `server/discover`
//   slow              answers nothing until it has had two lines
//   ancient           agrees only on an unknown version
//   fails, mute and closes_output: how one does not start
//   stubborn          is the child of a launcher, and outlives its input and SIGTERM

#include <fcntl.h>
#include <unistd.h>
#ifdef _WIN32
#include <process.h>
#include <windows.h>
#endif

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <iostream>
#include <limits>
#include <set>
#include <string>
#include <thread>

namespace {

namespace json = boost::json;

std::set<std::string> traits;
json::array names{"echo", "about", "heard", "say", "hold", "exit", "flood", "deaf", "offer", "ask"};
json::array heard;
json::value asking_call;

void send(json::object message) {
  message["jsonrpc"] = "2.0";
  std::cout << message << '\n' << std::flush;
}

void answer(const json::value& id, const json::value& result) {
  send({{"id", id}, {"result", result}});
}

void answer_with_text(const json::value& id, const std::string& text) {
  answer(id, {{"content", json::array{json::object{{"type", "text"}, {"text", text}}}}});
}

void refuse(const json::value& id, int code) {
  send({{"id", id}, {"error", {{"code", code}, {"message", "Refused"}}}});
}

void report(const json::value& id, const std::string& text) {
  send({{"method", "notifications/progress"},
        {"params", {{"progressToken", id}, {"progress", 1}, {"message", text}}}});
}

[[noreturn]] void linger() {
  std::this_thread::sleep_for(std::chrono::minutes(5));
  _exit(0);
}

#ifdef _WIN32

/// Starts this program again, with the same standard streams.
void start_copy(const char* trait) {
  std::wstring path(32768, L'\0');
  GetModuleFileNameW(nullptr, path.data(), 32768);
  const std::wstring word(trait, trait + std::strlen(trait));
  _wspawnl(_P_NOWAIT, path.c_str(), L"mcp_server", word.c_str(), nullptr);
}

void set_up() {
  for (const int stream : {0, 1}) _setmode(stream, _O_BINARY);
}

/// Sets the event that its parent names, which it can only if it has inherited that.
json::object inheritance() {
  const char* number = std::getenv("STRAY_HANDLE");
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a handle is a number.
  HANDLE stray = reinterpret_cast<HANDLE>(number != nullptr ? std::atoll(number) : 0);
  SetEvent(stray);
  return {};
}

#else

void start_copy(const char* trait) {
  if (fork() != 0) return;
  traits = {trait};
  if (traits.contains("lingers")) linger();
}

void set_up() {}

json::object inheritance() {
  json::array descriptors;
  for (int each = 0; each < 1024; ++each) {
    if (fcntl(each, F_GETFD) >= 0) descriptors.emplace_back(each);
  }
  sigset_t blocked;
  sigprocmask(SIG_BLOCK, nullptr, &blocked);
  return {{"has_own_session", getsid(0) == getpid()},
          {"descriptors", descriptors},
          {"has_default_signals",
           std::signal(SIGPIPE, SIG_DFL) == SIG_DFL && sigismember(&blocked, SIGUSR1) == 0}};
}

#endif

json::object about() {
  json::array variables;
  for (char** each = environ; *each != nullptr; ++each) variables.emplace_back(*each);
  const std::u8string cwd = std::filesystem::current_path().u8string();
  return {{"pid", getpid()},
          {"cwd", std::string(cwd.begin(), cwd.end())},
          {"args", json::array(traits.begin(), traits.end())},
          {"env", variables},
          {"inheritance", inheritance()}};
}

void ask(const json::value& id, const json::object& params) {
  const json::value form = json::parse(R"({"message": "Who\u001b[2J are you?", "requestedSchema": {
      "type": "object", "required": ["name", "age"], "properties": {"name": {"type": "string"},
      "age": {"type": "integer", "maximum": 150},
      "size": {"enum": ["S", "M"], "default": "M"}, "vip": {"type": "boolean"}}}})");
  const json::object request{{"method", "elicitation/create"}, {"params", form}};
  if (!traits.contains("modern")) {
    asking_call = id;
    json::object message = request;
    message["id"] = id;
    send(message);
  } else if (params.contains("inputResponses") &&
             !params.at("arguments").as_object().contains("again")) {
    answer_with_text(id, json::serialize(params.at("inputResponses").at("who")));
  } else {
    answer(id,
           {{"resultType", "input_required"}, {"inputRequests", json::object{{"who", request}}}});
  }
}

void flood(const json::value& id, const json::object& arguments) {
  const bool is_id_first = arguments.contains("id_first");
  std::cout << R"({"jsonrpc": "2.0", )"
            << (is_id_first ? "\"id\": " + json::serialize(id) + ", " : "")
            << R"("result": {"id": 1, "text": ")";
  for (auto left = arguments.at("kib").as_int64(); left > 0; --left)
    std::cout << std::string(1024, 'x');
  std::cout << (is_id_first ? "\"}" : R"("}, "id": )" + json::serialize(id)) << "}\n" << std::flush;
}

void call(const json::value& id, const json::object& params, const std::string& line) {
  const json::value& name = params.at("name");
  const json::object& arguments = params.at("arguments").as_object();
  if (name == "echo") return answer_with_text(id, line);
  if (name == "about") return answer_with_text(id, json::serialize(about()));
  if (name == "heard") return answer_with_text(id, json::serialize(heard));
  if (name == "hold") return report(id, std::to_string(getpid()));
  if (name == "ask") return ask(id, params);
  if (name == "flood") return flood(id, arguments);
  if (name == "say") {
    std::string text(arguments.at("text").as_string());
    for (auto at = text.find("ID"); at != text.npos; at = text.find("ID"))
      text.replace(at, 2, json::serialize(id));
    std::cout << text << '\n' << std::flush;
    return;
  }
  if (name == "exit") {
    if (arguments.contains("leaves_child")) start_copy("lingers");
    std::cerr << "Out of ink, says " << json::serialize(about().at("env")) << '\n';
    _exit(9);
  }
  if (name == "offer") {
    names = arguments.at("names").as_array();
    send({{"method", "notifications/tools/list_changed"}});
  }
  answer_with_text(id, "ran " + std::string(name.as_string()));
  if (name == "deaf") linger();
}

void list(const json::value& id) {
  if (names == json::array{"broken"}) return refuse(id, -32603);
  json::array tools;
  for (const json::value& name : names)
    tools.push_back({{"name", name}, {"inputSchema", json::object()}});
  answer(id, {{"tools", tools}});
}

void handle(const std::string& line) {
  json::object message = json::parse(line).as_object();
  const json::value method = message["method"];
  const json::value id = message["id"];
  const bool is_modern = traits.contains("modern");
  heard.push_back(method.is_null() ? json::value(line) : method);
  if (method.is_null() && id == asking_call)
    answer_with_text(id, json::serialize(message["result"]));
  if (method.is_null() || id.is_null()) return;
  if (method == "server/discover" && is_modern) {
    answer(id, {{"supportedVersions", json::array{"2026-07-28"}}});
  } else if (method == "server/discover") {
    if (traits.contains("exits_at_probe")) _exit(1);
    if (!traits.contains("ignores_probe")) refuse(id, -32601);
  } else if (is_modern != (line.find("modelcontextprotocol/protocolVersion") != line.npos)) {
    refuse(id, -32022);
  } else if (method == "initialize") {
    answer(id, {{"protocolVersion", traits.contains("ancient") ? "1999-01-01" : "2025-03-26"}});
  } else {
    method == "tools/list" ? list(id) : call(id, message["params"].as_object(), line);
  }
}

}  // namespace

int main(int argc, char** argv) {
  traits.insert(argv + 1, argv + argc);
  set_up();
  if (traits.contains("stubborn")) start_copy("launched");
  if (traits.contains("stubborn") || traits.contains("lingers")) linger();
  if (traits.contains("launched"))
    std::signal(SIGTERM, [](int) { std::ignore = write(STDERR_FILENO, "SIGTERM\n", 8); });
  if (traits.contains("fails")) {
    std::cerr << "No token\n";
    return 78;
  }
  if (traits.contains("closes_output")) close(STDOUT_FILENO);
  if (traits.contains("closes_output") || traits.contains("mute")) {
    std::cin.ignore(std::numeric_limits<std::streamsize>::max());
    return 0;
  }
  std::string line;
  if (std::string second;
      traits.contains("slow") && std::getline(std::cin, line) && std::getline(std::cin, second)) {
    handle(line);
    handle(second);
  }
  while (std::getline(std::cin, line)) handle(line);
  std::cerr << "End of input, after " << heard.back() << '\n';
  if (traits.contains("launched")) linger();
  _exit(0);
}
