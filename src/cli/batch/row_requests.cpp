#include "cli/batch/row_requests.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>
#include <cochat/json.hpp>
#include <sstream>

namespace cochat::cli {
namespace {

/// `text` with `value_of(column)` for each `{column}`, and a brace for `{{` and `}}`.
template <class ValueOf>
std::string fill_template(std::string_view text, std::string_view flag, ValueOf value_of) {
  std::string filled;
  while (!text.empty()) {
    const bool is_doubled = text.starts_with("{{") || text.starts_with("}}");
    if (is_doubled || text[0] != '{') {
      filled += text[0];
      text.remove_prefix(is_doubled ? 2 : 1);
      continue;
    }
    const std::size_t end = text.find('}');
    if (end == std::string_view::npos || end == 1) {
      throw UsageError(fmt::format("{}: write {{COLUMN}} for a value, and {{{{ for a brace", flag));
    }
    filled += value_of(boost::algorithm::trim_copy(std::string(text.substr(1, end - 1))));
    text.remove_prefix(end + 1);
  }
  return filled;
}

// A batch hashes these lists of messages, so their form must not change.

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
  const std::wstring name = fold_case(speaker);
  if (name == L"human" || name == L"user") return "user";
  if (name == L"gpt" || name == L"chatgpt" || name == L"assistant") return "assistant";
  if (name == L"system") return "system";
  throw Error(ErrorKind::invalid_request, "a message is from " + quoted_list({speaker}) +
                                              ", and not from human, gpt or system");
}

boost::json::array user_messages(std::string_view prompt) {
  boost::json::array messages;
  messages.push_back(message_json("user", boost::json::string(prompt)));
  return messages;
}

/// The list in a cell, or in a cell's text, in OpenAI's or ShareGPT's form.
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

/// Puts `text` first, unless it is blank or the list has instructions already.
void add_system(boost::json::array& messages, std::string_view text) {
  const auto instructs = [](const boost::json::value& message) {
    const std::string role = member_text(message, "role");
    return role == "system" || role == "developer";
  };
  if (is_blank(text) || messages.empty() || std::ranges::any_of(messages, instructs)) return;
  messages.insert(messages.begin(), message_json("system", boost::json::string(text)));
}

bool is_openai_member(std::string_view name) {
  constexpr std::string_view members =
      " audio frequency_penalty function_call functions logit_bias logprobs max_completion_tokens"
      " max_tokens messages metadata modalities model n parallel_tool_calls prediction"
      " presence_penalty prompt_cache_key prompt_cache_retention reasoning_effort response_format"
      " safety_identifier seed service_tier stop store stream stream_options temperature"
      " tool_choice tools top_logprobs top_p user verbosity web_search_options ";
  return members.find(fmt::format(" {} ", name)) != std::string_view::npos;
}

std::string path_of_text(const std::string& path) {
  for (const char* ending : {".xlsx", ".xls", ".ods", ".numbers", ".parquet"}) {
    if (extension_of(path) == ending) throw UsageError(path + " is not text; save it as CSV");
  }
  return path;
}

}  // namespace

void RowFlags::add_to(CLI::App& command) {
  command.add_option("INPUT", path, "JSON Lines of requests, or a table; - for stdin")
      ->type_name("FILE")
      ->required();
  CLI::Option* text = command.add_option("--template", prompt,
                                         "The prompt for each row, with {COLUMN} for a value");
  command.add_option("--messages", messages, "Or send the list of messages in this column")
      ->type_name("COLUMN")
      ->excludes(text);
  command.add_option("--id", id, "Names each row, so that rows may be moved or removed")
      ->type_name("COLUMN");
  add_count(command, "--limit", limit, 1, "Only the first N rows");
  const auto set_shard = [this](const std::string& part) {
    std::istringstream words(part);
    int number = 0;
    int count = 0;
    char slash = 0;
    words >> number >> slash >> count;
    if (words.fail() || !words.eof() || slash != '/' || number < 1 || number > count) {
      throw CLI::ValidationError("--shard", "must be K/N with K from 1 to N, such as 1/4");
    }
    shard = static_cast<std::size_t>(number - 1);
    shards = static_cast<std::size_t>(count);
  };
  command.add_option_function<std::string>("--shard", set_shard, "Every Nth row from the Kth")
      ->type_name("K/N");
}

RowRequests::RowRequests(RowFlags flags, const RequestFlags& request, bool is_copied)
    : flags_(std::move(flags)),
      system_(request.system.value_or("")),
      file_(path_of_text(flags_.path), request.encoding, is_copied) {
  const auto want = [this](const std::string& name) {
    if (std::ranges::count(wanted_, name) == 0) wanted_.push_back(name);
    return name;
  };
  if (flags_.prompt) fill_template(*flags_.prompt, "--template", want);
  if (flags_.messages) want(*flags_.messages);
  if (flags_.is_table()) {
    fill_template(system_, "--system", want);
    if (wanted_.empty()) throw UsageError("--template names no column; write {COLUMN} for a value");
  }
  if (flags_.id) want(*flags_.id);
  rows_ = flags_.is_table() ? table_reader(file_, wanted_) : request_reader(file_);
}

void RowRequests::rewind() {
  rows_->rewind();
  count_ = 0;
}

bool RowRequests::is_partial() const {
  return flags_.is_table() || flags_.id || flags_.limit != RowFlags::all || flags_.shards > 1;
}

std::optional<Row> RowRequests::next_row() {
  while (count_ < flags_.limit) {
    const bool is_chosen = count_++ % flags_.shards == flags_.shard;
    std::optional<Row> row = rows_->next();
    if (!row || is_chosen) return row;
  }
  return std::nullopt;
}

std::optional<boost::json::value> RowRequests::next() {
  const std::optional<Row> row = next_row();
  if (!row) return std::nullopt;
  return request_of(*row);
}

void RowRequests::list_changes(const OnChange& on_change) {
  const Oddities of_chosen_rows = odd_;
  rewind();
  try {
    std::size_t number = 1;
    for (std::size_t former_number = 1; const auto former = rows_->next_former(); ++former_number) {
      if (list_change(*former, former_number, number, on_change) && first_altered_line_ == 0)
        first_altered_line_ = line();
      number += std::max<std::size_t>(former->parts, 1);
    }
  } catch (const std::runtime_error&) {
    // No run got past a row that cannot be read.
  }
  odd_ = of_chosen_rows;
}

bool RowRequests::list_change(const FormerRow& former, std::size_t former_number,
                              std::size_t number, const OnChange& on_change) try {
  count_ = former_number;
  Row before = request_of(rows_->parsed(former.row));
  count_ = number;
  Row now = request_of(former.row);
  // Its answer is that of no row, so it makes way for theirs.
  if (former.parts > 0) now["custom_id"] = "merged_" + cell_text(before["custom_id"]);
  return on_change(std::move(before), std::move(now));
} catch (const std::runtime_error&) {
  return false;  // It was never sent.
}

Row RowRequests::request_of(const Row& row) {
  check_columns(row);
  Row request =
      flags_.is_table() ? request_from_table(row) : request_as_written(rows_->parsed(row));
  boost::json::value& id = request["custom_id"];
  if (id.is_null() || id.is_number()) id = id_of(row);
  return request;
}

std::string RowRequests::id_of(const Row& row) const {
  if (flags_.id) return cell_text(*find_cell(row, *flags_.id));
  if (flags_.is_table()) return std::to_string(count_);
  const boost::json::value* own = row.if_contains("custom_id");
  return own != nullptr && !own->is_null() ? cell_text(*own) : std::to_string(line());
}

void RowRequests::check_columns(const Row& row) {
  for (const std::string& column : wanted_) {
    const boost::json::value* cell = find_cell(row, column);
    if (cell == nullptr) {
      throw UsageError(
          fmt::format("{}: line {}: {}", name(), line(), missing_column(column, columns_of(row))));
    }
    if (!cell->is_null() && !(cell->is_string() && is_blank(cell->get_string()))) continue;
    const std::string problem = "the column " + quoted_list({column}) + " is empty";
    if (column == flags_.id || column == flags_.messages) {
      throw Error(ErrorKind::invalid_request, problem);
    }
    if (odd_.empty_cell.empty()) odd_.empty_cell = fmt::format("{} on line {}", problem, line());
  }
}

Row RowRequests::request_from_table(const Row& row) {
  const auto value_of = [&row](const std::string& name) {
    return cell_text(*find_cell(row, name));
  };
  boost::json::array messages =
      flags_.prompt ? user_messages(fill_template(*flags_.prompt, "--template", value_of))
                    : read_messages(*find_cell(rows_->parsed(row), *flags_.messages));
  const bool ends_with_answer = member_text(messages.back(), "role") == "assistant";
  if (odd_.answered_line == 0 && ends_with_answer) odd_.answered_line = line();
  add_system(messages, fill_template(system_, "--system", value_of));
  Row request;
  request["messages"] = std::move(messages);
  return request;
}

Row RowRequests::request_as_written(Row row) {
  if (flags_.id) {
    const boost::json::value* cell = find_cell(row, *flags_.id);
    row.erase(std::ranges::find_if(row, [&](const auto& each) { return &each.value() == cell; }));
    row.erase("custom_id");
  }
  boost::json::value* inner = row.if_contains("body");
  if (inner != nullptr && !inner->is_object()) return row;
  Row& body = inner != nullptr ? inner->get_object() : row;
  if (!body.contains("messages") && !body.contains("prompt")) {
    throw Error(ErrorKind::invalid_request,
                "it needs body, messages or prompt, or else a --template for the columns " +
                    quoted_list(columns_of(body)));
  }
  for (const auto& [member, value] : body) {
    const bool is_sent =
        !value.is_null() && member != "prompt" && (member != "custom_id" || inner != nullptr);
    if (is_sent && !is_openai_member(member)) odd_.unknown_members[member] = nullptr;
  }
  if (system_.empty()) return row;
  if (!body.contains("messages") && body["prompt"].is_string()) {
    boost::json::array messages = user_messages(body["prompt"].get_string());
    body.erase("prompt");
    body["messages"] = std::move(messages);
  }
  boost::json::value* messages = body.if_contains("messages");
  if (messages != nullptr && messages->is_array()) add_system(messages->get_array(), system_);
  return row;
}

std::vector<std::string> RowRequests::warnings() const {
  std::vector<std::string> all = rows_->warnings();
  if (first_altered_line_ > 0) {
    all.push_back(
        fmt::format("an earlier release sent numbers in another spelling or rounded, first on line "
                    "{}; its answers are kept, so delete their lines from the output to ask again",
                    first_altered_line_));
  }
  if (!odd_.unknown_members.empty()) {
    all.push_back("members that OpenAI's API lacks are being sent: " +
                  quoted_list(columns_of(odd_.unknown_members)) +
                  "; to send only some columns, use --template or --messages");
  }
  if (!odd_.empty_cell.empty()) all.push_back(odd_.empty_cell + "; such rows are sent too");
  if (odd_.answered_line > 0) {
    all.push_back(fmt::format("the messages on line {} end with an answer, which is sent too",
                              odd_.answered_line));
  }
  return all;
}

}  // namespace cochat::cli
