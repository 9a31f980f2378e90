#include "strict_model.hpp"

#include <algorithm>
#include <array>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <deque>
#include <random>
#include <set>
#include <span>

namespace cochat::test {
namespace {

namespace json = boost::json;

/// One piece of a conversation, in any dialect.
struct Piece {
  std::string kind;  // system, user, assistant, thought, call or result
  std::string id;    // Of a call or result, or a thought's signature.
  std::string text;
};
using Pieces = std::vector<Piece>;

std::string at(const json::value& holder, std::string_view name) {
  const json::value* found = holder.as_object().if_contains(name);
  if (found == nullptr || found->is_null()) return "";
  if (found->is_string()) return std::string(found->get_string());
  std::string text;
  for (const json::value& part : found->as_array()) text += at(part, "text");
  return text;
}

json::array list_at(const json::value& holder, std::string_view name) {
  const json::value* found = holder.as_object().if_contains(name);
  return found != nullptr && found->is_array() ? found->get_array() : json::array();
}

Pieces read_chat(const json::value& body) {
  Pieces all;
  for (const json::value& message : list_at(body, "messages")) {
    const std::string role = at(message, "role");
    all.push_back(
        {role == "tool" ? "result" : role, at(message, "tool_call_id"), at(message, "content")});
    for (const json::value& call : list_at(message, "tool_calls")) {
      all.push_back({"call", at(call, "id"), ""});
    }
  }
  return all;
}

Pieces read_responses(const json::value& body) {
  Pieces all;
  for (const json::value& item : list_at(body, "input")) {
    const std::string type = at(item, "type");
    if (type == "reasoning") all.push_back({"thought", at(item, "encrypted_content"), ""});
    if (type == "function_call") all.push_back({"call", at(item, "call_id"), ""});
    if (type == "function_call_output")
      all.push_back({"result", at(item, "call_id"), at(item, "output")});
    if (!at(item, "role").empty()) all.push_back({at(item, "role"), "", at(item, "content")});
  }
  return all;
}

Pieces read_messages(const json::value& body) {
  Pieces all{{"system", "", at(body, "system")}};
  for (const json::value& message : list_at(body, "messages")) {
    if (message.at("content").is_string())
      all.push_back({at(message, "role"), "", at(message, "content")});
    for (const json::value& block : list_at(message, "content")) {
      const std::string type = at(block, "type");
      if (type == "thinking") all.push_back({"thought", at(block, "signature"), ""});
      if (type == "text") all.push_back({at(message, "role"), "", at(block, "text")});
      if (type == "tool_use") all.push_back({"call", at(block, "id"), ""});
      if (type == "tool_result")
        all.push_back({"result", at(block, "tool_use_id"), at(block, "content")});
    }
  }
  return all;
}

/// A call that has no id is known by its place. `open` has the ids that await a result.
void read_gemini_part(const json::value& part, const std::string& role,
                      std::deque<std::string>& open, Pieces& all) {
  if (const json::value* call = part.as_object().if_contains("functionCall")) {
    const bool is_signed = at(part, "thoughtSignature").starts_with("signed");
    if (open.empty()) all.push_back({is_signed ? "thought" : "unsigned", "", ""});
    open.push_back(at(*call, "id").empty() ? std::to_string(all.size()) : at(*call, "id"));
    all.push_back({"call", open.back(), ""});
  } else if (const json::value* result = part.as_object().if_contains("functionResponse")) {
    const std::string id = at(*result, "id");
    all.push_back({"result", id.empty() && !open.empty() ? open.front() : id, ""});
    if (!open.empty()) open.pop_front();
  } else {
    all.push_back({role == "model" ? "assistant" : role, "", at(part, "text")});
  }
}

Pieces read_gemini(const json::value& body) {
  Pieces all;
  if (const json::value* system = body.as_object().if_contains("systemInstruction"))
    all.push_back({"system", "", at(*system, "parts")});
  std::deque<std::string> open;
  for (const json::value& content : list_at(body, "contents")) {
    for (const json::value& part : list_at(content, "parts"))
      read_gemini_part(part, at(content, "role"), open, all);
  }
  return all;
}

/// Claude's thinking is bound to all that precedes it.
std::string signature_after(std::span<const Piece> before) {
  std::string all;
  for (const Piece& piece : before) all += piece.kind == "thought" ? "" : piece.id + piece.text;
  return std::to_string(std::hash<std::string>()(all));
}

std::string fault_in(const Pieces& all, Api api) {
  std::set<std::string> ids;
  std::set<std::string> open;
  std::string last = "system";
  for (const Piece& piece : all) {
    if (last == "system" && piece.kind != "system" && piece.kind != "user") return "no user first";
    if (api == Api::chat_completions && last == "user" && piece.kind == "user") return "user twice";
    if (piece.kind == "call" && (piece.id.empty() || !ids.insert(piece.id).second)) return "bad id";
    if (!open.empty() && piece.kind != "result" && (piece.kind != "call" || last != "call")) {
      return "a call has no result";
    }
    if (piece.kind == "unsigned") return "a step has lost its signature";
    if (piece.kind == "call") open.insert(piece.id);
    if (piece.kind == "result" && open.erase(piece.id) == 0) return "a result has no call";
    if (api == Api::messages && piece.kind == "thought" &&
        piece.id != signature_after({all.data(), &piece})) {
      return "the block is bound to a different conversation";
    }
    last = piece.kind;
  }
  if (!open.empty()) return "a call has no result";
  return last == "user" || last == "result" ? "" : "the last message is the assistant's";
}

struct Call {
  std::string id;
  std::string name;
  std::string arguments;
};

struct Answer {
  std::string signature;
  std::string text;
  std::vector<Call> calls;
  std::size_t prompt_tokens = 0;
};
using Events = std::vector<json::object>;

Events in_chat(const Answer& answer) {
  Events events;
  const auto add = [&](json::object delta, json::value finish = nullptr) {
    events.push_back(
        {{"choices", json::array{json::object{{"delta", delta}, {"finish_reason", finish}}}}});
  };
  add({{"role", "assistant"}});
  add({{"reasoning_content", "Next."}});
  if (!answer.text.empty()) add({{"content", answer.text}});
  for (const Call& call : answer.calls) {
    const auto index = &call - answer.calls.data();
    const auto add_call = [&](json::object piece) {
      piece["index"] = index;
      add({{"tool_calls", json::array{piece}}});
    };
    add_call({{"id", call.id}, {"function", {{"name", call.name}, {"arguments", "{"}}}});
    add_call({{"function", {{"arguments", call.arguments.substr(1)}}}});
  }
  add({}, answer.calls.empty() ? "stop" : "tool_calls");
  events.back()["usage"] = {{"prompt_tokens", answer.prompt_tokens}, {"completion_tokens", 9}};
  return events;
}

Events in_responses(const Answer& answer) {
  Events events{{{"type", "response.created"}, {"response", {{"id", "r"}}}}};
  json::array items;
  const auto add = [&](json::object item, const std::string& delta_type, const std::string& delta,
                       json::object rest) {
    const std::size_t index = items.size();
    events.push_back(
        {{"type", "response.output_item.added"}, {"output_index", index}, {"item", item}});
    events.push_back(
        {{"type", "response." + delta_type + ".delta"}, {"output_index", index}, {"delta", delta}});
    for (const auto& [name, value] : rest) item[name] = value;
    events.push_back(
        {{"type", "response.output_item.done"}, {"output_index", index}, {"item", item}});
    items.push_back(item);
  };
  const auto parts = [](const char* type, const std::string& text) {
    return json::array{json::object{{"type", type}, {"text", text}}};
  };
  add({{"type", "reasoning"}}, "reasoning_summary_text", "Next.",
      {{"summary", parts("summary_text", "Next.")}, {"encrypted_content", answer.signature}});
  if (!answer.text.empty()) {
    add({{"type", "message"}, {"role", "assistant"}}, "output_text", answer.text,
        {{"content", parts("output_text", answer.text)}});
  }
  for (const Call& call : answer.calls) {
    add({{"type", "function_call"}, {"call_id", call.id}, {"name", call.name}},
        "function_call_arguments", call.arguments, {{"arguments", call.arguments}});
  }
  const json::object usage{{"input_tokens", answer.prompt_tokens}, {"output_tokens", 9}};
  events.push_back({{"type", "response.completed"},
                    {"response", {{"status", "completed"}, {"output", items}, {"usage", usage}}}});
  return events;
}

Events in_messages(const Answer& answer) {
  Events events{{{"type", "message_start"},
                 {"message", {{"usage", {{"input_tokens", answer.prompt_tokens}}}}}}};
  int index = 0;
  const auto add = [&](json::object block, const Events& deltas) {
    events.push_back({{"type", "content_block_start"}, {"index", index}, {"content_block", block}});
    for (const json::object& delta : deltas) {
      events.push_back({{"type", "content_block_delta"}, {"index", index}, {"delta", delta}});
    }
    events.push_back({{"type", "content_block_stop"}, {"index", index++}});
  };
  add({{"type", "thinking"}, {"thinking", ""}},
      {{{"type", "thinking_delta"}, {"thinking", "Next."}},
       {{"type", "signature_delta"}, {"signature", answer.signature}}});
  if (!answer.text.empty()) {
    add({{"type", "text"}, {"text", ""}},
        Events(1, {{"type", "text_delta"}, {"text", answer.text}}));
  }
  for (const Call& call : answer.calls) {
    add({{"type", "tool_use"}, {"id", call.id}, {"name", call.name}, {"input", json::object()}},
        Events(1, {{"type", "input_json_delta"}, {"partial_json", call.arguments}}));
  }
  events.push_back({{"type", "message_delta"},
                    {"delta", {{"stop_reason", answer.calls.empty() ? "end_turn" : "tool_use"}}},
                    {"usage", {{"output_tokens", 9}}}});
  return events;
}

Events in_gemini(const Answer& answer) {
  Events events;
  const json::object usage{{"promptTokenCount", answer.prompt_tokens}, {"candidatesTokenCount", 9}};
  const auto add = [&](json::object part, json::value finish = nullptr) {
    const json::object candidate{{"content", {{"parts", json::array(1, part)}}},
                                 {"finishReason", finish}};
    events.push_back({{"candidates", json::array(1, candidate)}, {"usageMetadata", usage}});
  };
  add({{"text", "Next."}, {"thought", true}});
  if (!answer.text.empty()) add({{"text", answer.text}});
  json::value signature("signed" + answer.signature);
  for (const Call& call : answer.calls) {
    add({{"functionCall",
          {{"id", call.id}, {"name", call.name}, {"args", json::parse(call.arguments)}}},
         {"thoughtSignature", std::exchange(signature, nullptr)}});
  }
  add({{"text", ""}, {"thoughtSignature", signature}}, "STOP");
  return events;
}

std::string last_event_of(Api api) {
  if (api == Api::gemini) return "";
  return api == Api::messages ? event(R"({"type":"message_stop"})") : done_event;
}

int last_step_in(const std::string& body) {
  int done = 0;
  for (std::size_t place = 0; (place = body.find("[done ", place)) != body.npos;) {
    place += 6;
    if (std::isdigit(body[place]) != 0) done = std::max(done, std::stoi(body.substr(place, 9)));
  }
  return done;
}

void refuse(Exchange& exchange, const std::string& message) {
  const json::object error{{"type", "invalid_request_error"}, {"message", message}};
  exchange.respond(400, serialize(json::object{{"type", "error"}, {"error", error}}));
}

void ask_for_step(Answer& answer, int step, const std::string& id, Api api, std::mt19937& random) {
  if (random() % 3 != 0) answer.text = "On we go.";
  for (auto looks = random() % 3; looks > 0; --looks) {
    const bool lacks_id = (api == Api::chat_completions || api == Api::gemini) && random() % 4 == 0;
    answer.calls.push_back({lacks_id ? "" : id + std::to_string(looks), "look", "{}"});
  }
  answer.calls.push_back({id, "work", R"({"step":)" + std::to_string(step) + '}'});
}

}  // namespace

StrictModel::StrictModel(Api api, unsigned seed, int steps, std::function<void()> interrupt)
    : api_(api),
      seed_(seed),
      steps_(steps),
      interrupt_(std::move(interrupt)),
      server_([this](Exchange& exchange) { serve(exchange); }) {}

ClientConfig StrictModel::config() const {
  ClientConfig config = server_.config();
  config.api = api_;
  config.adapt = false;
  config.max_retries = 2;
  return config;
}

StrictModel::Tally StrictModel::tally() const {
  const std::lock_guard lock(mutex_);
  return tally_;
}

void StrictModel::serve(Exchange& exchange) {
  const std::string& text = exchange.request.body;
  const json::value body = json::parse(text);
  const auto dialect = static_cast<std::size_t>(api_);
  const Pieces pieces =
      std::array{read_chat, read_responses, read_messages, read_gemini}.at(dialect)(body);
  const bool is_summary = list_at(body, "tools").empty();
  const auto has = [&](std::string_view words) { return text.find(words) != text.npos; };
  std::string fault = fault_in(pieces, api_);
  if (!has(task) || (!is_summary && !has(rules))) fault = "the task or the rules are missing";
  if (has("\"cochat\"") || (is_summary && (has("tool_choice") || has("toolConfig"))))
    fault = "a member is not allowed";
  if (api_ == Api::gemini && has(R"("id":"call_cochat)")) fault = "an id is not Gemini's";

  std::seed_seq seeds{seed_, static_cast<unsigned>(exchange.number)};
  std::mt19937 random(seeds);
  const bool is_too_long = text.size() > context_bytes;
  const bool breaks = !is_too_long && random() % 12 == 0;
  std::unique_lock lock(mutex_);
  if (!fault.empty()) tally_.faults.push_back(fault + " in " + text);
  tally_.overflows += is_too_long ? 1 : 0;
  tally_.breaks += breaks ? 1 : 0;
  tally_.summaries += is_summary ? 1 : 0;
  tally_.thoughts += static_cast<int>(std::ranges::count(pieces, "thought", &Piece::kind));
  lock.unlock();
  if (!fault.empty()) return refuse(exchange, fault);
  if (is_too_long) return refuse(exchange, "prompt is too long: 9999 tokens > 3500 maximum");

  const int done = last_step_in(text);
  Answer answer{signature_after(pieces), "", {}, text.size() / 4};
  if (is_summary) {
    answer.text = "All is well up to [done " + std::to_string(done) + "].";
  } else if (done >= steps_) {
    answer.text = "Finished.";
  } else {
    ask_for_step(answer, done + 1, "c" + std::to_string(exchange.number) + '_', api_, random);
  }

  const Events events =
      std::array{in_chat, in_responses, in_messages, in_gemini}.at(dialect)(answer);
  const std::size_t place = random() % events.size();
  const bool interrupts = random() % 50 == 0;
  std::string sent;
  for (const json::object& each :
       std::span(events).first(breaks || interrupts ? place : events.size())) {
    sent += event(serialize(each));
  }
  const Headers no_wait{{"retry-after-ms", "0"}, {"Content-Type", "text/event-stream"}};
  if (!breaks && !interrupts) {
    return exchange.respond(200, sent + last_event_of(api_), no_wait);
  }
  exchange.begin(200, no_wait);
  exchange.chunk(": begun\n\n" + sent);
  if (interrupts) interrupt_();
  if (random() % 2 == 0) exchange.end();
}

}  // namespace cochat::test
