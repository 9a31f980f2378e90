// Turns a conversation of about 400 KB into JSON text, so that the instructions can be counted.
//
// usage: bench_encode cochat|serialize TIMES
//        bench_encode parse TIMES FILE
//
// cochat starts from its own types, and copies them first as a call does. Boost.JSON's serialize
// starts from a finished JSON value. With `parse`, Boost.JSON parses the file and serializes it.

#include <array>
#include <boost/json/monotonic_resource.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <cochat/json.hpp>
#include <cochat/request.hpp>
#include <fstream>
#include <iostream>
#include <random>
#include <sstream>
#include <string>
#include <string_view>

namespace {

/// Prose and code: about one byte in twenty needs an escape, and some text is not ASCII.
std::string make_text(std::size_t size, std::minstd_rand& random) {
  constexpr std::array<std::string_view, 20> pieces{" the",
                                                    " of",
                                                    " and",
                                                    ",",
                                                    " a",
                                                    " to",
                                                    " in",
                                                    " that",
                                                    " stream",
                                                    " function",
                                                    " with",
                                                    " asynchronous",
                                                    " implementation",
                                                    " responsibilities",
                                                    " café",
                                                    " —",
                                                    ".\n",
                                                    "\n    ",
                                                    " \"",
                                                    "\\"};
  std::string text;
  while (text.size() < size) text += pieces[random() % pieces.size()];
  return text;
}

cochat::ChatRequest make_conversation() {
  std::minstd_rand random(1);
  cochat::ChatRequest request("model", {});
  for (int turn = 0; turn < 50; ++turn) {
    const std::string id = "call_" + std::to_string(turn);
    cochat::Message call = cochat::Message::assistant("");
    call.tool_calls.emplace_back(
        id, "tool_1", cochat::to_json(boost::json::value{{"query", make_text(200, random)}}));
    request.messages.push_back(cochat::Message::user(make_text(600, random)));
    request.messages.push_back(call);
    request.messages.push_back(cochat::Message::tool(id, make_text(4000, random)));
    request.messages.push_back(cochat::Message::assistant(make_text(2000, random)));
  }
  for (int tool = 0; tool < 30; ++tool) {
    boost::json::object properties;
    for (const char* name : {"query", "path", "mode", "reason"}) {
      properties[name] = {{"type", "string"}, {"description", make_text(80, random)}};
    }
    request.tools.emplace_back("tool_" + std::to_string(tool), make_text(300, random),
                               boost::json::object{{"type", "object"}, {"properties", properties}});
  }
  return request;
}

void parse_and_serialize(const char* path, int times) {
  const std::string text = (std::ostringstream() << std::ifstream(path).rdbuf()).str();
  for (; times > 0; --times) {
    boost::json::monotonic_resource memory;
    std::cout << boost::json::serialize(boost::json::parse(text, &memory)).size() << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 4 && argv[1] == std::string_view("parse")) {
    parse_and_serialize(argv[3], std::stoi(argv[2]));
    return 0;
  }
  if (argc != 3) {
    std::cerr << "usage: bench_encode cochat|serialize TIMES, or parse TIMES FILE\n";
    return 2;
  }
  const cochat::ChatRequest request = make_conversation();
  const boost::json::value value = cochat::parse_json(cochat::to_json(request));
  const bool is_ours = argv[1] == std::string_view("cochat");
  std::string text;
  for (int left = std::stoi(argv[2]); left > 0; --left) {
    text = is_ours ? cochat::to_json(request) : boost::json::serialize(value);
  }
  std::cout << "bytes=" << text.size() << '\n';
}
