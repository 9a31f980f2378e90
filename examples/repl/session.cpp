#include "session.hpp"

#include <algorithm>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/co_spawn.hpp>
#include <cochat/error.hpp>
#include <cochat/text.hpp>
#include <csignal>
#include <exception>
#include <iostream>
#include <stdexcept>
#include <utility>

#include "saved_chat.hpp"
#include "tools.hpp"

namespace repl {
namespace {

namespace asio = boost::asio;

constexpr const char* help =
    R"(/system [TEXT]   show or set the instructions; "/system off" removes them
/model [NAME]    show or change the model
/tools on|off    offer the clock and the calculator, or not
/retry           ask for the last answer again
/clear           forget the conversation, but not the instructions
/usage           show the tokens and cost so far
/save FILE       write the conversation to a file
/load FILE       go on from such a file
/quit            leave, as Ctrl-D does
For several lines, end a line with \ or put """ on a line before and after them.
To send a message that starts with /, start it with //.)";

void print(const std::string& line) { std::cout << cochat::printable(line) << '\n' << std::flush; }

std::string trimmed(const std::string& text) {
  const std::size_t first = text.find_first_not_of(" \t\n");
  return first == text.npos ? "" : text.substr(first, text.find_last_not_of(" \t\n") + 1 - first);
}

bool has_instructions(const std::vector<cochat::Message>& messages) {
  return !messages.empty() &&
         (messages[0].role == cochat::Role::system || messages[0].role == cochat::Role::developer);
}

}  // namespace

Session::Session(asio::io_context& io, cochat::Client client, std::string model)
    : io_(io), interrupts_(io, SIGINT), client_(std::move(client)), tools_(harmless_tools()) {
  chat_->model = std::move(model);
  watch_for_interrupt();
}

void Session::watch_for_interrupt() {
  interrupts_.async_wait([this](const boost::system::error_code& error, int) {
    if (error) return;
    if (running_answer_ != nullptr) running_answer_->emit(asio::cancellation_type::terminal);
    watch_for_interrupt();
  });
}

/// Makes `messages` the conversation and answers it. If no reply comes, the old one is put back.
void Session::answer(std::vector<cochat::Message> messages) {
  io_.poll();  // A Ctrl-C at the prompt must not stop this answer.
  const std::size_t count = messages.size();
  chat_->messages.swap(messages);

  asio::cancellation_signal cancel;
  std::exception_ptr failure;
  running_answer_ = &cancel;
  asio::co_spawn(io_, show_answer(cochat::run_tools(client_, chat_, tools_), chat_->model, total_),
                 asio::bind_cancellation_slot(cancel.slot(), [&](std::exception_ptr thrown) {
                   failure = std::move(thrown);
                   running_answer_ = nullptr;
                 }));
  while (running_answer_ != nullptr) io_.run_one();

  if (chat_->messages.size() == count) {
    chat_->messages.swap(messages);
  } else {
    unanswered_.clear();
  }
  if (!failure) return;
  if (cochat::Error::from(failure).kind() != cochat::ErrorKind::cancelled) {
    std::rethrow_exception(failure);
  }
  std::cerr << "[stopped]\n";
}

void Session::say(const std::string& text) {
  std::vector<cochat::Message> messages = chat_->messages;
  messages.push_back(cochat::Message::user(text));
  unanswered_ = text;
  answer(std::move(messages));
}

void Session::retry() {
  if (!unanswered_.empty()) return say(unanswered_);
  std::vector<cochat::Message> messages = chat_->messages;
  while (!messages.empty() && messages.back().role != cochat::Role::user) messages.pop_back();
  if (messages.empty()) throw std::runtime_error("there is nothing to retry");
  answer(std::move(messages));
}

void Session::set_system(const std::string& text) {
  std::vector<cochat::Message>& messages = chat_->messages;
  if (!text.empty()) {
    if (has_instructions(messages)) messages.erase(messages.begin());
    if (text != "off") messages.insert(messages.begin(), cochat::Message::system(text));
  }
  print(has_instructions(messages) ? "Instructions: " + messages[0].content : "No instructions.");
}

void Session::command(const std::string& name, const std::string& argument) {
  if (name == "/help") {
    print(help);
  } else if (name == "/system") {
    set_system(argument);
  } else if (name == "/model") {
    if (!argument.empty()) chat_->model = argument;
    print("Model: " + (chat_->model.empty() ? "the server's default" : chat_->model));
  } else if (name == "/tools" && (argument == "on" || argument == "off")) {
    tools_ = argument == "on" ? harmless_tools() : std::vector<cochat::Tool>();
    print("Tools are " + argument + ".");
  } else if (name == "/retry") {
    retry();
  } else if (name == "/clear") {
    chat_->messages.resize(has_instructions(chat_->messages) ? 1 : 0);
    unanswered_.clear();
    print("Cleared.");
  } else if (name == "/usage") {
    print("So far: " + total_.text());
  } else if (name == "/save" && !argument.empty()) {
    save_chat(argument, *chat_);
    print("Saved " + argument + ".");
  } else if (name == "/load" && !argument.empty()) {
    cochat::ChatRequest saved = load_chat(argument);
    chat_->messages = std::move(saved.messages);
    unanswered_.clear();
    print("Loaded " + std::to_string(chat_->messages.size()) + " messages.");
    if (!saved.model.empty() && saved.model != chat_->model) {
      print("They were saved with another model. To use it: /model " + saved.model);
    }
  } else {
    throw std::runtime_error("cannot run \"" + trimmed(name + " " + argument) + "\"; see /help");
  }
}

bool Session::handle(const std::string& entry) {
  try {
    if (entry.starts_with("//")) {
      say(entry.substr(1));
    } else if (entry.starts_with('/')) {
      const std::size_t end = std::min(entry.find_first_of(" \t\n"), entry.size());
      command(entry.substr(0, end), trimmed(entry.substr(end)));
    } else if (!trimmed(entry).empty()) {
      say(entry);
    }
    return true;
  } catch (const cochat::Error& error) {
    std::cerr << "error: " << error << "\n/retry asks again.\n";
  } catch (const std::exception& error) {
    std::cerr << "error: " << cochat::printable(error.what()) << '\n';
  }
  return false;
}

}  // namespace repl
