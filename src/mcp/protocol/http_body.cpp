#include "mcp/protocol/http_body.hpp"

#include "base/errors.hpp"
#include "base/headers.hpp"
#include "base/text.hpp"
#include "mcp/protocol/message.hpp"
#include "wire/errors/errors.hpp"

namespace cochat::mcp {

HttpBody::HttpBody(int status, const Headers& headers, std::size_t max_bytes,
                   wire::SseCursor& cursor)
    : status_(status), max_bytes_(max_bytes) {
  const std::string_view type = find_header(headers, "Content-Type").value_or("");
  if (status / 100 == 2 && contains_in_any_case(type, "text/event-stream"))
    events_.emplace(max_bytes, &cursor);
}

void HttpBody::add(std::string_view piece, bool is_last, const OnJson& on_json) {
  if (events_) return add_events(piece, is_last, on_json);
  if (status_ / 100 == 2 && piece.size() > max_bytes_ - text_.size()) throw too_large(max_bytes_);
  text_ += piece;
  if (is_last && status_ / 100 == 2 && JsonDepth().add(text_).is_whole()) on_json(text_);
}

std::optional<wire::SseEvent> HttpBody::next_event(std::string_view& piece, bool is_last) try {
  std::optional<wire::SseEvent> event = events_->next(piece);
  return event || !is_last ? event : events_->finish();
} catch (const Error&) {
  throw too_large(max_bytes_);
}

void HttpBody::add_events(std::string_view piece, bool is_last, const OnJson& on_json) {
  while (const std::optional<wire::SseEvent> event = next_event(piece, is_last)) {
    // Half of a last event is sent again when the stream is resumed.
    const bool is_whole = event->is_ended || JsonDepth().add(event->data).is_whole();
    if (event->name.empty() && !event->data.empty() && is_whole) on_json(event->data);
  }
}

bool HttpBody::is_full() const noexcept { return status_ / 100 != 2 && text_.size() >= 65536; }

Error HttpBody::refusal() const {
  const Error error = wire::decode_http_error(status_, text_);
  ErrorDetails details = error.details();
  details.provider_code.clear();
  std::string words = error.what();
  // A gateway's 5xx says nothing of the request, even in the form of JSON-RPC.
  for (const Incoming& message : parse_messages(status_ / 100 == 4 ? text_ : "")) {
    if (!message.error) continue;
    words = "HTTP " + std::to_string(status_) + ": " + message.error->what();
    details.provider_code = message.error->details().provider_code;
    details.body = message.error->details().body;
  }
  if (status_ == 401) words += "; put a valid token in its \"headers\", as \"Authorization\"";
  if (status_ == 405) words += "; its url must be one of Streamable HTTP, not of the old SSE";
  return {error.kind(), words, details};
}

Error HttpBody::lack_of_reply() const {
  if (events_) return truncated_error("its stream ended before the reply");
  const std::string start = excerpt(trimmed(text_));
  return reply_error("HTTP " + std::to_string(status_) + " came with no MCP reply" +
                     (start.empty() ? "" : ": " + start));
}

}  // namespace cochat::mcp
