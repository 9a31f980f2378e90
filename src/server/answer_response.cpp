#include "server/answer_response.hpp"

#include <utility>

#include "server/error_reply.hpp"

namespace cochat::server {

AnswerResponse::AnswerResponse(const AnswerOptions& options, Caller caller,
                               std::shared_ptr<MemoryBudget> budget)
    : caller_(caller),
      whole_(options.stream ? nullptr : std::make_unique<CompletionEncoder>()),
      frames_(options),
      memory_(std::move(budget)),
      model_(options.model),
      headers_(options.headers) {}

void AnswerResponse::add(ChatChunk& chunk, bool has_output) {
  if (whole_) return memory_.resize(2 * whole_->add(chunk));  // The answer, and then its JSON.
  const std::size_t before = out_.size();
  try {
    frames_.add(chunk, out_);
    if (out_.size() > 2 * batch_bytes) {
      has_grown_ = true;
      memory_.resize(2 * out_.size());  // The frame, and the event that it came from.
    }
  } catch (...) {
    out_.resize(before);
    out_.shrink_to_fit();
    throw;
  }
  if (status_ == 0 && (has_output || is_full())) commit(200, stream_head(caller_, headers_));
}

void AnswerResponse::break_silence() {
  if (status_ == 0) commit(200, stream_head(caller_, headers_));
  out_ += ": keep-alive\n\n";
}

void AnswerResponse::finish(const std::optional<Usage>& usage) {
  if (whole_) {
    const std::string body = whole_->finish(model_);
    memory_.resize(body.size());
    out_ += body;
    commit(200, json_head(200, body.size(), caller_, headers_));
  } else {
    frames_.finish(usage, out_);
    if (status_ == 0) commit(200, stream_head(caller_, headers_));
  }
  is_ended_ = true;
}

void AnswerResponse::fail(const Error& error, const std::optional<Usage>& usage) {
  is_ended_ = true;
  if (status_ != 0) return frames_.fail(error, usage, out_);
  if (whole_) *whole_ = CompletionEncoder();
  memory_.release();
  out_.resize(gap);
  commit(status_of(error), error_response(error, caller_, headers_));
}

void AnswerResponse::commit(int status, std::string head) {
  status_ = status;
  head_ = std::move(head);
  is_chunked_ = status == 200 && is_stream() && caller_.takes_chunks;
}

std::string_view AnswerResponse::take() {
  if (status_ == 0 || (out_.size() == gap && head_.empty())) return {};
  const std::size_t start = is_chunked_ ? wrap_in_chunk() : gap;
  if (!head_.empty()) out_.insert(start, std::exchange(head_, {}));
  return std::string_view(out_).substr(start);
}

/// Returns where the chunk starts.
std::size_t AnswerResponse::wrap_in_chunk() {
  std::size_t start = gap;
  out_[--start] = '\n';
  out_[--start] = '\r';
  for (std::size_t size = out_.size() - gap; size != 0; size /= 16) {
    out_[--start] = "0123456789abcdef"[size % 16];
  }
  out_ += is_ended_ ? "\r\n0\r\n\r\n" : "\r\n";
  return start;
}

void AnswerResponse::sent() {
  out_.resize(gap);
  if (std::exchange(has_grown_, false)) {
    out_.shrink_to_fit();
    memory_.release();
  }
}

}  // namespace cochat::server
