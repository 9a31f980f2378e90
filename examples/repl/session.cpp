#include "session.hpp"

#include <algorithm>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/nowide/convert.hpp>
#include <charconv>
#include <chrono>
#include <cmath>
#include <cochat/saved_chat.hpp>
#include <cochat/text.hpp>
#include <csignal>
#include <exception>
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <utility>

#include "terminal.hpp"
#include "tools.hpp"

namespace repl {
namespace {

namespace asio = boost::asio;

constexpr const char* help =
    R"(/model [NAME]                  show or change the model
/system [TEXT|off]             show, set or unset the instructions
/temperature [NUMBER|off]      the same for the temperature
/max-tokens [NUMBER|off]       the same for the token limit of an answer
/reasoning-effort [LEVEL|off]  the same for the effort, such as low or high
/tools on|off                  offer the clock, calculator, countdown and MCP tools, or not
/retry                         ask for the last answer again
/clear                         forget the conversation, but not the settings
/usage                         show the tokens and cost so far
/save FILE                     write the conversation to a file
/load FILE                     go on from such a file or a list of messages
/quit                          leave, as Ctrl-D does
For several lines, paste them, end each with \ or put lines of """ around them.
To send a message that starts with /, start it with //.)";

void print(const std::string& line) { std::cout << cochat::printable(line) << '\n' << std::flush; }

void show(const std::string& label, const std::string& value) {
  print(label + ": " + (value.empty() ? "the server's default" : value));
}

std::string trimmed(const std::string& text) {
  const std::size_t first = text.find_first_not_of(" \t\n");
  return first == text.npos ? "" : text.substr(first, text.find_last_not_of(" \t\n") + 1 - first);
}

/// There is no shell to expand "~/".
std::string expanded(const std::string& path) {
  const char* home = terminal::home();
  return path.starts_with("~/") && home != nullptr ? home + path.substr(1) : path;
}

/// Sets `setting` to `text`, if there is any, or unsets it for "off", and then shows it.
void set_word(const std::string& label, std::string& setting, const std::string& text) {
  if (!text.empty()) setting = text == "off" ? "" : text;
  show(label, setting);
}

/// The same for a number.
template <class Number>
void set_number(const std::string& label, std::optional<Number>& setting, const std::string& text,
                Number least, const std::string& expected) {
  if (text == "off") {
    setting.reset();
  } else if (Number number{}; !text.empty()) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || *end != '\0' || !std::isfinite(number) || number < least) {
      throw std::runtime_error("expected " + expected + ", or off, not \"" + text + '"');
    }
    setting = number;
  }
  show(label, setting ? (std::ostringstream() << *setting).str() : "");
}

bool has_instructions(const std::vector<cochat::Message>& messages) {
  return !messages.empty() &&
         (messages[0].role == cochat::Role::system || messages[0].role == cochat::Role::developer);
}

asio::awaitable<void> suggest_models(cochat::Client client) {
  cochat::CallOptions options;
  options.max_retries = 0;
  options.timeouts.total = std::chrono::seconds(3);
  const std::vector<cochat::ModelInfo> models = co_await client.list_models(options);
  std::string names;
  for (const cochat::ModelInfo& model : models) names += (names.empty() ? "" : ", ") + model.id;
  if (!names.empty()) std::cerr << "/model takes one of: " << cochat::printable(names) << '\n';
}

}  // namespace

Session::Session(asio::io_context& io, cochat::Client client, std::string model, const Flags& flags,
                 McpTools* mcp)
    : io_(io),
      interrupts_(io, SIGINT),
      client_(std::move(client)),
      tools_(harmless_tools()),
      mcp_(mcp),
      max_rounds_(flags.max_rounds),
      compact_at_(flags.compact_at) {
  chat_->model = std::move(model);
  watch_for_interrupt();
  if (mcp_ != nullptr) run(mcp_->start());
}

void Session::watch_for_interrupt() {
  interrupts_.async_wait([this](const boost::system::error_code& error, int) {
    if (error) return;
    if (running_ != nullptr) running_->emit(asio::cancellation_type::terminal);
    watch_for_interrupt();
  });
}

/// Runs `work` until it ends or Ctrl-C stops it, and reports a failure.
void Session::run(asio::awaitable<void> work) {
  io_.poll();  // A Ctrl-C at the prompt must not stop it.
  asio::cancellation_signal cancel;
  std::exception_ptr failure;
  running_ = &cancel;
  asio::co_spawn(io_, std::move(work),
                 asio::bind_cancellation_slot(cancel.slot(), [&](std::exception_ptr thrown) {
                   failure = std::move(thrown);
                   running_ = nullptr;
                 }));
  while (running_ != nullptr) io_.run_one();
  if (failure) report(cochat::Error::from(failure));
}

/// Makes `messages` the conversation and answers it. If no reply comes, the old one is put back.
void Session::answer(std::vector<cochat::Message> messages,
                     std::optional<std::int64_t> compact_at) {
  const auto count_said = [](const std::vector<cochat::Message>& all) {
    return std::ranges::count(all, false, &cochat::Message::is_summary);
  };
  const auto count = count_said(messages);
  chat_->messages.swap(messages);

  cochat::ToolLoopOptions options;
  options.max_rounds = max_rounds_;
  options.compact_at = compact_at;
  options.call.observer.on_end = [this](const cochat::CallEnd& call) { charge(call); };
  if (mcp_ != nullptr && !tools_.empty()) mcp_->add_to(options);
  run(show_answer(cochat::run_tools(client_, chat_, tools_, options), total_));

  if (count_said(chat_->messages) == count) {
    chat_->messages.swap(messages);
  } else {
    unanswered_.clear();
  }
}

/// An observer also hears of an answer that Ctrl-C stops, of which the loop yields nothing more.
void Session::charge(const cochat::CallEnd& call) {
  if (!call.usage) return;
  const bool is_cut = call.finish_reason == cochat::FinishReason::length && !chat_->max_tokens;
  cut_prompt_tokens_ = is_cut ? call.usage->prompt_tokens.value_or(0) : 0;
  static const cochat::PriceTable prices = cochat::PriceTable::built_in();
  const std::string& model = call.model.empty() ? chat_->model : call.model;
  total_ += cochat::Spending(call.usage, prices.cost(model, *call.usage));
}

void Session::report(const cochat::Error& error) {
  if (error.kind() == cochat::ErrorKind::cancelled) {
    std::cerr << "[stopped]\n";
    return;
  }
  has_failed_ = true;
  std::cerr << "error: " << error << '\n';
  bool is_listing = error.kind() == cochat::ErrorKind::not_found;
  // Not every server lists its models, so a failure to is no news.
  if (is_listing) asio::co_spawn(io_, suggest_models(client_), [&](auto&&) { is_listing = false; });
  while (is_listing) io_.run_one();
  if (error.was_sent() || error.retryable()) std::cerr << "/retry asks again.\n";
}

void Session::say(const std::string& text) {
  std::vector<cochat::Message> messages = chat_->messages;
  messages.push_back(cochat::Message::user(text));
  unanswered_ = text;
  answer(std::move(messages), compact_at_);
}

void Session::retry() {
  if (!unanswered_.empty()) return say(unanswered_);
  std::vector<cochat::Message> messages = chat_->messages;
  // Calls may have had effects, so it goes on from their results.
  const auto is_asked = [](const cochat::Message& last) {
    return last.role == cochat::Role::tool || (last.role == cochat::Role::user && !last.is_summary);
  };
  while (!messages.empty() && !is_asked(messages.back())) messages.pop_back();
  if (messages.empty()) throw std::runtime_error("there is nothing to retry");
  // That limit may have been the end of the context, and then the same prompt would meet it again.
  const std::int64_t smaller = cut_prompt_tokens_ * 3 / 4;
  answer(std::move(messages),
         smaller > 0 ? std::min(compact_at_, std::optional(smaller)) : compact_at_);
}

void Session::set_system(const std::string& text) {
  std::vector<cochat::Message>& messages = chat_->messages;
  if (!text.empty()) {
    if (has_instructions(messages)) messages.erase(messages.begin());
    if (text != "off") messages.insert(messages.begin(), cochat::Message::system(text));
  }
  print(has_instructions(messages) ? "Instructions: " + messages[0].content : "No instructions.");
}

void Session::load(const std::string& path) {
  cochat::ChatRequest saved = cochat::load_chat(expanded(path));
  chat_->messages = std::move(saved.messages);
  unanswered_.clear();
  print("Loaded " + std::to_string(chat_->messages.size()) + " messages.");
  if (!saved.model.empty() && saved.model != chat_->model) {
    print("They were saved with another model. To use it: /model " + saved.model);
  }
}

void Session::command(const std::string& name, const std::string& argument) {
  if (name == "/help") {
    print(help);
  } else if (name == "/system") {
    set_system(argument);
  } else if (name == "/model") {
    if (!argument.empty()) chat_->model = argument;
    show("Model", chat_->model);
  } else if (name == "/temperature") {
    set_number("Temperature", chat_->temperature, argument, 0.0, "a number from 0, such as 0.7");
  } else if (name == "/max-tokens") {
    set_number("Token limit", chat_->max_tokens, argument, 1, "a whole number from 1");
  } else if (name == "/reasoning-effort") {
    set_word("Reasoning effort", chat_->reasoning_effort, argument);
  } else if (name == "/tools" && (argument == "on" || argument == "off")) {
    tools_ = argument == "on" ? harmless_tools() : std::vector<cochat::Tool>();
    print("Tools are " + argument + ".");
  } else if (name == "/retry") {
    retry();
  } else if (name == "/clear" && argument.empty()) {
    chat_->messages.resize(has_instructions(chat_->messages) ? 1 : 0);
    unanswered_.clear();
    print("Cleared.");
  } else if (name == "/usage") {
    print("So far: " + to_string(total_));
  } else if (name == "/save" && !argument.empty()) {
    cochat::save_chat(expanded(argument), *chat_);
    print("Saved " + argument + ".");
  } else if (name == "/load" && !argument.empty()) {
    load(argument);
  } else if (name == "/quit" && argument.empty()) {
    has_quit_ = true;
  } else {
    throw std::runtime_error("cannot run \"" + trimmed(name + " " + argument) + "\"; see /help");
  }
}

void Session::handle(const std::string& entry) {
  try {
    // Zero bytes are a sign of UTF-16 that has no mark.
    if (entry.find('\0') != entry.npos ||
        boost::nowide::narrow(boost::nowide::widen(entry)) != entry) {
      throw std::runtime_error("not UTF-8: \"" + cochat::printable(entry.substr(0, 60)) +
                               "\". Convert the input, as with iconv -f WINDOWS-1252 -t UTF-8");
    }
    if (entry.starts_with("//")) {
      say(entry.substr(1));
    } else if (entry.starts_with('/')) {
      const std::size_t end = std::min(entry.find_first_of(" \t\n"), entry.size());
      command(entry.substr(0, end), trimmed(entry.substr(end)));
    } else if (!trimmed(entry).empty()) {
      say(entry);
    }
  } catch (const std::exception& error) {
    has_failed_ = true;
    std::cerr << "error: " << cochat::printable(error.what()) << '\n';
  }
}

}  // namespace repl
