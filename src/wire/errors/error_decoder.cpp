#include <cochat/json.hpp>
#include <cochat/limits.hpp>

#include "base/json_access.hpp"
#include "base/json_parser.hpp"
#include "base/text.hpp"
#include "wire/errors/errors.hpp"
#include "wire/reply/response_info.hpp"

namespace cochat::wire {
namespace {

constexpr std::size_t max_report_size = 65536;
constexpr std::size_t max_kept_body_size = 16384;
constexpr std::size_t max_message_size = 2000;
constexpr std::size_t max_label_size = 200;

/// What a server said about a failure.
struct ErrorReport {
  std::string message;
  ErrorDetails details;
};

std::string label_of(const json::value* value) {
  if (value != nullptr && value->is_number()) return to_json(*value);
  return excerpt(text_of(value), max_label_size);
}

int error_status_of(const json::value* value) {
  const int status = whole_number<int>(label_of(value)).value_or(0);
  return status >= 400 && status < 600 ? status : 0;
}

void add_sentence(std::string& message, std::string_view sentence, std::string_view separator) {
  if (sentence.empty() || message.size() > max_message_size) return;
  if (message.find(sentence) != std::string::npos) return;
  if (!message.empty()) message += separator;
  message += sentence;
}

/// The path in one of FastAPI's validation errors, such as "body.tools.0: ".
std::string location_in(const json::value& error) {
  std::string path;
  for (const json::value& step : items_of(member(&error, "loc"))) path += label_of(&step) + '.';
  if (path.empty()) return path;
  path.back() = ':';
  return path + ' ';
}

/// Gemini gives its delay, and the exact reason, in a list.
void read_google_details(const json::value* list, ErrorDetails& details) {
  for (const json::value& item : items_of(list)) {
    if (!details.retry_after)
      details.retry_after = parse_span(text_of(member(&item, "retryDelay")));
    if (details.provider_type.empty()) details.provider_type = label_of(member(&item, "reason"));
    // A limit for the day has the words and the delay of one for a minute.
    for (const json::value& violation : items_of(member(&item, "violations"))) {
      const json::value* quota = member(&violation, "quotaId");
      if (contains_any(text_of(quota), {"PerDay"})) details.provider_type = label_of(quota);
    }
  }
}

void read_report_text(std::string_view text, ErrorReport& found, int depth);

/// Reads from the inside out, so that the innermost, most exact, type and code win.
void read_report(const json::value* value, ErrorReport& found, int depth) {
  if (value == nullptr || depth > 8) return;
  if (value->is_string()) return read_report_text(value->get_string(), found, depth + 1);
  if (value->is_array()) {
    for (const json::value& item : value->get_array()) read_report(&item, found, depth + 1);
    return;
  }
  for (const std::string_view name : {"error", "errors", "message", "status_msg", "detail"}) {
    read_report(member(value, name), found, depth + 1);
  }
  if (const std::string_view text = text_of(member(value, "msg")); !text.empty()) {
    add_sentence(found.message, location_in(*value).append(text), "; ");
  }
  // OpenRouter passes on what the provider behind it said.
  read_report(member(member(value, "metadata"), "raw"), found, depth + 1);

  ErrorDetails& details = found.details;
  read_google_details(member(value, "details"), details);
  const auto fill = [&](std::string& label, std::string_view name) {
    if (label.empty() || label == "error") label = label_of(member(value, name));
  };
  fill(details.provider_type, "type");
  fill(details.provider_type, "error_type");  // Hugging Face's TGI.
  if (const json::value* code = member(member(value, "details"), "error_code")) {  // Anthropic.
    details.provider_code = label_of(code);
  }
  fill(details.provider_code, "code");
  fill(details.param, "param");
  fill(details.request_id, "request_id");
  for (const std::string_view name : {"code", "status", "status_code"}) {
    if (details.status == 0) details.status = error_status_of(member(value, name));
  }
}

/// The title of a page, or else its first heading.
std::string page_title(std::string_view page) {
  const std::string lower = lower_case(page);
  for (const std::string_view tag : {"<title", "<h1", "<h2"}) {
    const std::size_t start = lower.find('>', lower.find(tag));
    if (start == std::string::npos) continue;
    return excerpt(page.substr(start + 1, lower.find('<', start) - start - 1));
  }
  return "";
}

void read_report_text(std::string_view text, ErrorReport& found, int depth) {
  text = trimmed(without_byte_order_mark(text));
  if (depth == 0 && text.starts_with("data:")) {  // An error status, with the body of a stream.
    text = trimmed(text.substr(0, text.find('\n')).substr(5));
  }
  text = text.substr(0, max_report_size);
  if (text.starts_with('{') || text.starts_with('[') || text.starts_with('"')) {
    ParsedJson parsed = parse_leniently(text, Limits().json_depth);
    replace_surrogates(parsed.value);
    const std::size_t size_before = found.message.size();
    if (!parsed.error) read_report(&parsed.value, found, depth + 1);
    if (found.message.size() > size_before) return;
  }
  if (depth == 0 && looks_like_html(text)) {
    found.message = "the server sent an HTML page";
    add_sentence(found.message, page_title(text), ": ");
  } else {
    add_sentence(found.message, excerpt(text, max_message_size), "; ");
  }
}

Error stream_error(ErrorReport& report, std::string_view body) {
  report.details.body = excerpt(body, max_kept_body_size);
  const std::string message = excerpt(report.message, max_message_size);
  return {error_kind(report.message, report.details),
          message.empty() ? "the server reported an error" : message, report.details};
}

/// Some servers fill `error` with false, "" or {} when there is none.
bool says_something(const JsonNode* value) {
  if (value == nullptr) return false;
  if (value->is_object()) return has_other_members(*value, {});
  if (value->is_array()) return !value->get_array().empty();
  return !text_of(value).empty();
}

/// Whether a reply that has no choices reports an error.
bool is_error_report(const JsonNode& reply) {
  if (reply.is_array()) {
    return !reply.get_array().empty() && member(reply.get_array().front(), "error") != nullptr;
  }
  return says_something(member(&reply, "error")) || says_something(member(&reply, "errors")) ||
         says_something(member(&reply, "detail")) || !text_of(member(&reply, "message")).empty() ||
         text_of(member(&reply, "object")) == "error" || text_of(member(&reply, "type")) == "error";
}

}  // namespace

bool looks_like_html(std::string_view text) noexcept { return trimmed(text).starts_with('<'); }

Error decode_http_error(int status, std::string_view body) {
  ErrorReport report;
  read_report_text(body, report, 0);
  report.details.status = status;
  report.details.body = excerpt(body, max_kept_body_size);
  std::string message = "HTTP " + std::to_string(status);
  // A relay has said the status already.
  if (report.message == message || report.message.starts_with(message + ": ")) {
    report.message.erase(0, message.size() + 2);
  }
  if (!report.message.empty()) message += ": " + excerpt(report.message, max_message_size);
  return {error_kind(report.message, report.details), message, report.details};
}

Error decode_stream_error(std::string_view text) {
  ErrorReport report;
  read_report_text(text, report, 0);
  return stream_error(report, text);
}

std::optional<Error> find_error(const JsonNode& reply) {
  const bool has_choices = member(&reply, "choices") != nullptr;
  const JsonNode* part = has_choices ? member(&reply, "error") : &reply;
  if (const JsonNode* base = member(&reply, "base_resp");  // MiniMax.
      integer_of(member(base, "status_code")).value_or(0) != 0) {
    part = base;
  } else if (!(has_choices ? says_something(part) : is_error_report(reply))) {
    return std::nullopt;
  }
  ErrorReport report;
  const json::value said = part->copy();
  read_report(&said, report, 1);
  if (report.message.empty()) report.message = to_json(said);
  return stream_error(report, json_of(reply));
}

std::optional<Error> find_error_member(const JsonNode* holder) {
  const JsonNode* error = member(holder, "error");
  if (error == nullptr) return std::nullopt;
  return find_error(JsonTree().add(json::object{{"error", error->copy()}}));
}

std::optional<Error> find_error_in_text(std::string_view text) {
  ParsedJson parsed = parse_leniently(text, Limits().json_depth);
  replace_surrogates(parsed.value);
  return parsed.error ? std::nullopt : find_error(JsonTree().add(parsed.value));
}

}  // namespace cochat::wire
