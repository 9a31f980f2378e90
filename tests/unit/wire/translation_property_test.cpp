#include "base/base64.hpp"
#include "base/json_arena.hpp"
#include "random_values.hpp"
#include "support/errors.hpp"
#include "support/serving.hpp"
#include "turn_events.hpp"
#include "values/kept_request.hpp"
#include "wire/reply/answer_mender.hpp"

namespace cochat::test::translation_property {

/// Something that a conversation says, and that must be found again.
struct Fact {
  enum Kind { instruction, question, answer, call, result, picture };
  Kind kind;
  std::string text;  ///< It is in no other fact. That of a call is its arguments.
  std::string name = {};
  std::size_t of_call = 0;  ///< A result's call, as its place among the facts.
  bool has_failed = false;
};

/// A random conversation as a caller of one dialect writes it. It shares no code with the library.
class RandomConversation {
 public:
  RandomConversation(std::string dialect, unsigned seed)
      : dialect_(std::move(dialect)), random_(seed) {
    if (random_.chance()) add_instructions();
    for (int turns = 1 + random_.below(4); turns > 0; --turns) {
      items_.push_back({{"role", "user"}, {"content", content(Fact::question, true)}});
      for (int rounds = random_.below(3); rounds > 0; --rounds) add_round();
      if (turns > 1)
        items_.push_back({{"role", "assistant"}, {"content", content(Fact::answer, false)}});
    }
    body[dialect_ == "responses" ? "input" : "messages"] = items_;
    for (const std::string& name : names_) array_in(body["tools"]).push_back(tool(name));
  }

  json::object body{{"model", "m"}};
  std::vector<Fact> facts;
  std::string lone;  ///< The type of a part that only this dialect has, if there is one.

 private:
  std::string note(Fact::Kind kind) {
    const std::string mark = '<' + std::to_string(facts.size()) + '>';
    return facts
        .emplace_back(Fact{kind, kind == Fact::picture ? with_base64("", mark + "picture")
                                                       : mark + random_.text() + '.'})
        .text;
  }

  void add_instructions() {
    const std::string text = note(Fact::instruction);
    if (dialect_ == "messages") {
      body["system"] = text;
    } else if (dialect_ == "responses" && random_.chance()) {
      body["instructions"] = text;
    } else {
      items_.push_back({{"role", random_.chance() ? "system" : "developer"}, {"content", text}});
    }
  }

  json::value picture() {
    const std::string data = note(Fact::picture);
    const std::string url = "data:image/png;base64," + data;
    if (dialect_ == "responses") return {{"type", "input_image"}, {"image_url", url}};
    if (dialect_ == "chat")
      return {{"type", "image_url"},
              {"image_url", random_.chance() ? json::value(url) : json::value{{"url", url}}}};
    return {{"type", "image"},
            {"source", {{"type", "base64"}, {"media_type", "image/png"}, {"data", data}}}};
  }

  json::value text_part(Fact::Kind kind) {
    const std::string text = note(kind);
    if (dialect_ == "responses")
      return {{"type", kind == Fact::answer ? "output_text" : "input_text"}, {"text", text}};
    const int form = dialect_ == "messages" && kind != Fact::answer ? random_.below(6) : 9;
    if (form == 0)
      return {{"type", "document"},
              {"source", {{"type", "text"}, {"media_type", "text/plain"}, {"data", text}}}};
    json::value part{{"type", "text"}, {"text", text}};
    if (form == 1)
      return {{"type", "search_result"},
              {"source", "s"},
              {"title", "t"},
              {"content", json::array(1, part)}};
    return part;
  }

  json::value content(Fact::Kind kind, bool has_pictures) {
    if (random_.chance()) return json::value(note(kind));
    json::array parts(1, text_part(kind));
    while (random_.chance())
      parts.push_back(has_pictures && random_.chance() ? picture() : text_part(kind));
    if (kind == Fact::question && random_.below(40) == 0) {
      lone = dialect_ == "messages" ? "container_upload" : "input_audio";
      parts.push_back({{"type", lone}, {lone, {{"data", "AAAA"}, {"format", "wav"}}}});
    }
    return parts;
  }

  json::value tool(const std::string& name) {
    json::object members{{"name", name}, {"description", random_.text()}};
    members[dialect_ == "messages" ? "input_schema" : "parameters"] = {{"type", "object"}};
    if (dialect_ == "chat")
      return {{"type", "function"},
              {"function", members},
              {"novel", random_.chance() ? json::value(1) : nullptr}};
    if (dialect_ == "responses") members["type"] = "function";
    return members;
  }

  json::value call(const std::string& id) {
    const json::value input{{"about", note(Fact::call)}};
    Fact& fact = facts.back();
    fact.text = to_json(input);
    fact.name = random_.one_of(names_);
    if (dialect_ == "messages")
      return {{"type", "tool_use"}, {"id", id}, {"name", fact.name}, {"input", input}};
    if (dialect_ == "responses")
      return {{"type", "function_call"},
              {"call_id", id},
              {"name", fact.name},
              {"arguments", fact.text}};
    return {{"id", id},
            {"type", "function"},
            {"function", {{"name", fact.name}, {"arguments", fact.text}}}};
  }

  json::value result(const std::string& id, std::size_t of_call) {
    const std::size_t first = facts.size();
    const json::value said = content(Fact::result, true);
    for (Fact& fact : std::span(facts).subspan(first)) fact.of_call = of_call;
    if (dialect_ == "chat") return {{"role", "tool"}, {"tool_call_id", id}, {"content", said}};
    if (dialect_ == "responses")
      return {{"type", "function_call_output"}, {"call_id", id}, {"output", said}};
    facts[first].has_failed = random_.chance();
    return {{"type", "tool_result"},
            {"tool_use_id", id},
            {"content", said},
            {"is_error", facts[first].has_failed}};
  }

  /// Ids recur from round to round, and are of forms that some providers refuse.
  void add_round() {
    json::array said;
    if (random_.chance()) said.push_back(text_part(Fact::answer));
    std::vector<std::pair<std::string, std::size_t>> made;
    json::array calls;
    for (int left = 1 + random_.below(3); left > 0; --left) {
      made.emplace_back(
          random_.one_of<std::string>({"call_", "functions.f:", std::string(70, 'i')}) +
              std::to_string(left),
          facts.size());
      calls.push_back(call(made.back().first));
    }
    if (dialect_ == "chat") {
      items_.push_back({{"role", "assistant"},
                        {"content", said.empty() ? json::value() : said},
                        {"tool_calls", calls}});
    } else if (dialect_ == "messages") {
      for (const json::value& each : calls) said.push_back(each);
      items_.push_back({{"role", "assistant"}, {"content", said}});
    } else {
      if (random_.chance()) items_.push_back({{"type", "web_search_call"}, {"id", "ws"}});
      if (!said.empty()) items_.push_back({{"role", "assistant"}, {"content", said}});
      for (const json::value& each : calls) items_.push_back(each);
      if (random_.chance())
        items_.push_back({{"role", "developer"}, {"content", note(Fact::instruction)}});
    }
    if (random_.chance()) std::ranges::reverse(made);
    json::array results;
    for (const auto& [id, place] : made)
      (dialect_ == "messages" ? results : items_).push_back(result(id, place));
    if (!results.empty()) items_.push_back({{"role", "user"}, {"content", results}});
  }

  std::string dialect_;
  RandomValues random_;
  json::array items_;
  std::vector<std::string> names_{"f", "files.read", std::string(100, 'n') + '1',
                                  std::string(100, 'n') + '2'};
};

bool says(const Message& message, const Fact& fact) {
  if (fact.kind == Fact::call)
    return std::ranges::count(message.tool_calls, fact.text, &ToolCall::arguments) == 1;
  return message.content.find(fact.text) != std::string::npos ||
         std::ranges::any_of(message.parts, [&](const ContentPart& part) {
           const json::value* url = member(part.attributes(), "image_url");
           if (fact.kind == Fact::picture)
             return part.data().ends_with(',' + fact.text) ||
                    text_of(url).ends_with(',' + fact.text);
           const std::string all =
               std::string(part.data()) + to_json(json::value(part.attributes()));
           const std::string quoted = to_json(json::value(fact.text));
           return all.find(fact.text) != all.npos || all.find(quoted) != all.npos ||
                  all.find(',' + with_base64("", fact.text)) != all.npos;
         });
}

using ToolNames = std::map<std::string, std::string, std::less<>>;

/// Finds each fact in a request that has been translated.
class FactCheck {
 public:
  FactCheck(const std::vector<Fact>& facts, const ChatRequest& request, const ToolNames& names)
      : facts_(&facts), request_(&request), names_(&names) {}

  void run() {
    const std::vector<Message>& messages = request_->messages;
    for (const Fact& fact : *facts_) {
      SCOPED_TRACE(fact.text);
      const auto has_fact = [&](const Message& message) { return says(message, fact); };
      ASSERT_EQ(std::ranges::count_if(messages, has_fact), 1);
      places_.push_back(std::ranges::find_if(messages, has_fact) - messages.begin());
      check(fact, messages[places_.back()]);
    }
  }

 private:
  const ToolCall& call_of(std::size_t fact) const {
    return *std::ranges::find(request_->messages[places_[fact]].tool_calls, (*facts_)[fact].text,
                              &ToolCall::arguments);
  }

  void check(const Fact& fact, const Message& message) {
    EXPECT_EQ(message.role == Role::assistant,
              fact.kind == Fact::answer || fact.kind == Fact::call);
    if (fact.kind != Fact::picture && fact.kind != Fact::result) {
      EXPECT_GE(places_.back(), std::exchange(latest_, places_.back()));
    }
    if (fact.kind == Fact::call) {
      const std::string& name = call_of(places_.size() - 1).name;
      EXPECT_EQ(names_->contains(name) ? names_->at(name) : name, fact.name);
    }
    if (fact.kind == Fact::result) check_result(fact, message);
  }

  void check_result(const Fact& fact, const Message& message) const {
    EXPECT_EQ(message.tool_call_id, call_of(fact.of_call).id);
    for (std::size_t i = places_[fact.of_call] + 1; i <= places_.back(); ++i)
      EXPECT_EQ(request_->messages[i].role, Role::tool);
    if (fact.has_failed) {
      EXPECT_THAT(to_json(message),
                  testing::AnyOf(HasSubstr("The tool failed"), HasSubstr(R"("is_error":true)")));
    }
  }

  const std::vector<Fact>* facts_;
  const ChatRequest* request_;
  const ToolNames* names_;
  std::vector<std::size_t> places_;  // Of each fact's message.
  std::size_t latest_ = 0;
};

/// Reads a request to Gemini, which the server does not take, and checks its steps.
class GeminiReader {
 public:
  explicit GeminiReader(const json::value& body) {
    for (const json::value& part : items_of(member(member(&body, "systemInstruction"), "parts")))
      request.messages.push_back(Message::system(std::string(part.at("text").as_string())));
    for (const json::value& content : body.at("contents").as_array()) read(content);
    request.tools.resize(body.at_pointer("/tools/0/functionDeclarations").as_array().size());
  }

  ChatRequest request;

 private:
  void read(const json::value& content) {
    const std::vector<ToolCall> open = std::exchange(calls_, {});
    std::size_t answered = 0;
    Message message(content.at("role") == "model" ? Role::assistant : Role::user, "");
    for (const json::value& part : content.at("parts").as_array()) {
      if (const json::value* call = member(&part, "functionCall")) {
        EXPECT_EQ(member(&part, "thoughtSignature") != nullptr, calls_.empty());
        calls_.emplace_back(std::string(text_of(member(call, "id"))),
                            std::string(call->at("name").as_string()), to_json(call->at("args")));
      } else if (const json::value* result = member(&part, "functionResponse")) {
        read_result(*result, open.at(answered++));
      } else if (const json::value* blob = member(&part, "inlineData")) {
        message.parts.push_back(
            ContentPart::image_url("data:;base64," + std::string(blob->at("data").as_string())));
      } else {
        message.content += part.at("text").as_string();
      }
    }
    EXPECT_EQ(answered, open.size());
    EXPECT_TRUE(answered == 0 || answered == content.at("parts").as_array().size());
    message.tool_calls = calls_;
    if (answered == 0) request.messages.push_back(std::move(message));
  }

  void read_result(const json::value& result, const ToolCall& call) {
    EXPECT_EQ(text_of(member(&result, "name")), call.name);
    const json::key_value_pair& said = *result.at("response").as_object().begin();
    request.messages.push_back(Message::tool(std::string(text_of(member(&result, "id"))),
                                             std::string(said.value().as_string())));
    request.messages.back().is_error = said.key() == "error";
  }

  std::vector<ToolCall> calls_;  // Those of the last content.
};

/// Sends `body` from one dialect to another, and expects all `facts` there.
json::value cross(const json::value& body, const char* from, const char* to,
                  const std::vector<Fact>& facts, ToolNames& names) {
  const wire::EncodedRequest sent =
      dialect_named(to).encode(received_in(from, body), {}, wire::Operation::stream);
  SCOPED_TRACE(sent.body);
  if (sent.expected.mends) {
    for (const auto& [name, own] : sent.expected.mends->tools) names.emplace(name, own.name);
  }
  const ChatRequest arrived = to == std::string("gemini")
                                  ? GeminiReader(parse_json(sent.body)).request
                                  : received_in(to, parse_json(sent.body));
  EXPECT_EQ(arrived.tools.size(), 4U);
  FactCheck(facts, arrived, names).run();
  return parse_json(sent.body);
}

/// Returns whether the conversation was refused, which must be for the part that only `from` has.
bool go_there_and_back(const char* from, const char* to, unsigned seed) {
  const RandomConversation chat(from, seed);
  SCOPED_TRACE(to_json(json::value(chat.body)));
  ToolNames names;
  try {
    cross(cross(chat.body, from, to, chat.facts, names), to, from, chat.facts, names);
  } catch (const Error& refusal) {
    EXPECT_NE(chat.lone, "") << refusal;
    EXPECT_EQ(refusal.details().param, chat.lone);
    return true;
  }
  EXPECT_EQ(chat.lone, "");
  return false;
}

TEST(AnyConversation, CrossesEveryPairOfDialectsAndBackWholeOrIsRefusedByName) {
  for (const auto& [from, to] : {std::pair{"chat", "responses"},
                                 {"chat", "messages"},
                                 {"responses", "chat"},
                                 {"responses", "messages"},
                                 {"messages", "chat"},
                                 {"messages", "responses"}}) {
    int refused = 0;
    for (unsigned seed = 0; seed < 100 && !HasFailure(); ++seed)
      refused += go_there_and_back(from, to, seed) ? 1 : 0;
    EXPECT_THAT(refused, testing::AllOf(testing::Gt(0), testing::Lt(10))) << from << " to " << to;
  }
}

/// Every object that a program can reach in `request`.
std::vector<const json::object*> objects_in(const ChatRequest& request) {
  std::vector<const json::object*> objects{&request.extra};
  for (const ToolDefinition& tool : request.tools) {
    if (tool.parameters) objects.push_back(&*tool.parameters);
  }
  if (request.response_format) objects.push_back(&request.response_format->schema);
  for (const Message& message : request.messages) {
    objects.push_back(&message.extra);
    for (const ContentPart& part : message.parts) objects.push_back(&part.attributes());
    for (const ToolCall& call : message.tool_calls) objects.push_back(&call.extra);
    for (const TurnItem& item : message.turn.items) objects.push_back(&item.native);
  }
  return objects;
}

/// What each dialect sends for `request`, or why it refuses.
std::string sent_everywhere(const ChatRequest& request) {
  std::string all;
  for (const char* to : {"chat", "responses", "messages", "gemini"}) {
    try {
      all += dialect_named(to).encode(request, {}, wire::Operation::stream).body;
    } catch (const Error& refusal) {
      all += refusal.what();
    }
  }
  return all;
}

void edit_at_random(ChatRequest& request, RandomValues& random) {
  std::vector<Message>& messages = request.messages;
  const auto any = [&] { return messages.begin() + random.below(messages.size()); };
  if (random.chance()) any()->content += "edited";
  if (random.chance()) any()->source = {};
  if (random.chance()) messages.insert(any(), Message(*any()));
  if (random.chance()) messages.insert(any(), Message::user("added"));
  if (random.chance()) messages.erase(any());
  if (random.chance() && !request.tools.empty())
    request.tools.back().parameters.emplace()["title"] = "edited";
  if (random.below(4) == 0) request.source = {};
}

TEST(AnyConversation, IsSentAlikeFromAnArenaAndAfterItWasKept) {
  for (const char* from : {"chat", "responses", "messages"}) {
    for (unsigned seed = 0; seed < 40 && !HasFailure(); ++seed) {
      const json::value body = RandomConversation(from, seed).body;
      auto arena = std::make_shared<JsonArena>();
      Reservation uncounted;
      ChatRequest request =
          served_named(from)->decode_request(json::value(body, arena.get()), uncounted);
      const std::size_t arena_size = arena->size();
      EXPECT_EQ(sent_everywhere(request), sent_everywhere(received_in(from, body)));

      RandomValues random(seed);
      edit_at_random(request, random);
      const std::string sent = sent_everywhere(request);
      const values::KeptRequest kept(request);
      const ChatRequest copy = kept.copy();
      EXPECT_EQ(copy, request);
      EXPECT_EQ(sent_everywhere(copy), sent);
      EXPECT_EQ(sent_everywhere(request), sent);
      EXPECT_EQ(arena->size(), arena_size);
      for (const ChatRequest* each : {&std::as_const(request), &copy}) {
        for (const json::object* object : objects_in(*each))
          EXPECT_EQ(object->storage().get(), json::storage_ptr().get());
      }
    }
  }
}

TEST(AnyConversation, ReachesGeminiWholeOrIsRefusedByName) {
  for (const std::string from : {"chat", "responses", "messages"}) {
    for (unsigned seed = 0; seed < 100 && !HasFailure(); ++seed) {
      const RandomConversation chat(from, seed);
      SCOPED_TRACE(to_json(json::value(chat.body)));
      ToolNames names;
      const auto send = [&] { cross(chat.body, from.c_str(), "gemini", chat.facts, names); };
      if (chat.lone.empty() || from == "chat") {  // It takes sounds.
        send();
      } else {
        EXPECT_EQ(error_of(send).details().param, chat.lone);
      }
    }
  }
}

}  // namespace cochat::test::translation_property
