#include "cli/batch/row_messages.hpp"

#include <algorithm>
#include <cochat/error.hpp>
#include <cochat/json.hpp>

#include "cli/common/text_input.hpp"
#include "cli/table/row.hpp"

namespace cochat::cli {
namespace {

boost::json::object message_json(std::string_view role, boost::json::value content) {
  boost::json::object message;
  message["role"] = role;
  message["content"] = std::move(content);
  return message;
}

std::string member_text(const boost::json::value& message, std::string_view name) {
  const auto* member = message.is_object() ? message.get_object().if_contains(name) : nullptr;
  return member != nullptr ? cell_text(*member) : "";
}

std::string sharegpt_role(const std::string& speaker) {
  const std::wstring name = folded(speaker);
  if (name == L"human" || name == L"user") return "user";
  if (name == L"gpt" || name == L"chatgpt" || name == L"assistant") return "assistant";
  if (name == L"system") return "system";
  throw Error(ErrorKind::invalid_request,
              "a message is from " + listed({speaker}) + ", and not from human, gpt or system");
}

}  // namespace

boost::json::array user_messages(std::string_view prompt) {
  boost::json::array messages;
  messages.push_back(message_json("user", boost::json::string(prompt)));
  return messages;
}

boost::json::array read_messages(const boost::json::value& cell) {
  boost::json::value list = cell;
  try {
    if (cell.is_string()) list = parse_json(cell.get_string());
  } catch (const Error& error) {
    throw Error(error.kind(), std::string("in the cell of --messages: ") + error.what());
  }
  if (!list.is_array() || list.get_array().empty()) {
    throw Error(ErrorKind::invalid_request, "the cell of --messages must hold a list of messages");
  }
  for (boost::json::value& message : list.get_array()) {
    const std::string speaker = member_text(message, "from");
    if (speaker.empty()) continue;
    message = message_json(sharegpt_role(speaker), message.get_object()["value"]);
  }
  return std::move(list.get_array());
}

void add_system(boost::json::array& messages, std::string_view text) {
  const auto instructs = [](const boost::json::value& message) {
    const std::string role = member_text(message, "role");
    return role == "system" || role == "developer";
  };
  if (is_blank(text) || messages.empty() || std::ranges::any_of(messages, instructs)) return;
  messages.insert(messages.begin(), message_json("system", boost::json::string(text)));
}

bool ends_with_answer(const boost::json::array& messages) {
  return !messages.empty() && member_text(messages.back(), "role") == "assistant";
}

}  // namespace cochat::cli
