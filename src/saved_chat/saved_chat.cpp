#include <cochat/error.hpp>
#include <cochat/json.hpp>
#include <cochat/saved_chat.hpp>
#include <filesystem>
#include <stdexcept>
#include <system_error>

#include "base/errors.hpp"
#include "base/json_access.hpp"
#include "base/json_file.hpp"
#include "base/open_file.hpp"
#include "platform/path.hpp"

namespace cochat {
namespace saving {
namespace {

namespace fs = std::filesystem;

json::value read_json(const fs::path& path) {
  if (fs::exists(path) && !fs::is_regular_file(path)) throw std::runtime_error("not a file");
  return parse_json(bytes_of_file(path_text(path)));
}

bool is_saved_chat(const json::value& file) {
  return text_of(member(&file, "format")) == "cochat.chat";
}

ChatRequest chat_in(const json::value& file) {
  const json::value* messages = file.is_array() ? &file : member(&file, "messages");
  if (is_saved_chat(file)) {
    if (const json::value* version = member(&file, "version"); number_of(version) != 1.0) {
      throw std::runtime_error("its version is " + (version ? to_json(*version) : "missing") +
                               ", but this program reads version 1");
    }
    if (messages == nullptr || !messages->is_array()) {
      throw std::runtime_error("messages must be an array");
    }
  } else if (items_of(messages).empty()) {
    throw std::runtime_error(
        R"(not a saved chat, nor a list of messages like [{"role": "user", "content": "Hi"}])");
  }
  ChatRequest chat;
  chat.model = text_of(member(&file, "model"));
  for (const json::value& message : items_of(messages)) {
    try {
      chat.messages.push_back(message_from_json(message));
    } catch (const Error& error) {
      throw std::runtime_error("messages[" + std::to_string(chat.messages.size()) +
                               "]: " + error.what());
    }
  }
  return chat;
}

/// A list that `load_chat()` takes is not enough: its file may hold more than was read.
bool may_replace(const fs::path& path) {
  if (!fs::exists(path) || (fs::is_regular_file(path) && fs::is_empty(path))) return true;
  try {
    const json::value file = read_json(path);
    chat_in(file);
    return is_saved_chat(file);
  } catch (const std::runtime_error&) {
    return false;
  }
}

}  // namespace
}  // namespace saving

void save_chat(const std::string& path, const ChatRequest& chat) {
  if (!saving::may_replace(path_of(path))) {
    throw request_error(path + " exists and is not a saved chat; choose another name");
  }
  std::string text = R"({"format": "cochat.chat", "version": 1, "model": )" +
                     to_json(json::value(chat.model)) + R"(, "messages": [)";
  for (const Message& message : chat.messages) {
    text += (&message == chat.messages.data() ? "\n  " : ",\n  ") + to_json(message);
  }
  ReplacementFile saved(path);
  saved.file().write(text + "\n]}\n");
  saved.file().sync();
  saved.commit();
}

ChatRequest load_chat(const std::string& path) {
  try {
    return saving::chat_in(saving::read_json(path_of(path)));
  } catch (const std::runtime_error& error) {
    throw request_error("cannot load " + path + ": " + error.what());
  }
}

}  // namespace cochat
