#include "server/answer_response.hpp"

#include <utility>

#include "base/footprint.hpp"
#include "server/dialects/errors.hpp"

namespace cochat::server {

AnswerResponse::AnswerResponse(const AnswerOptions& options, Caller caller,
                               std::shared_ptr<MemoryBudget> budget)
    : is_stream_(options.stream),
      caller_(caller),
      dialect_(&wire::served_dialect(options.api)),
      encoder_(encoder_for(options)),
      memory_(std::move(budget)),
      headers_(options.headers) {}

void AnswerResponse::add(ChatChunk& chunk, bool has_output) {
  const std::size_t before = out_.size();
  try {
    encoder_->add(chunk, out_);
    note_items(out_);
    charge();
  } catch (...) {
    out_.resize(before);
    out_.shrink_to_fit();
    throw;
  }
  if (is_stream_ && status_ == 0 && (has_output || is_full()))
    commit(200, stream_head(caller_, headers_));
}

/// A usual batch of frames is part of what every call is charged. Strings that grow count twice.
void AnswerResponse::charge() {
  const std::size_t unsent = out_.size() > 2 * batch_bytes ? out_.size() : 0;
  memory_.resize(2 * (unsent + (encoder_ ? encoder_->held_bytes() : 0)));
}

void AnswerResponse::break_silence() {
  if (status_ == 0) commit(200, stream_head(caller_, headers_));
  encoder_->keep_alive(out_);
}

void AnswerResponse::finish(const std::optional<Usage>& usage) {
  encoder_->finish(usage, out_);
  if (!is_stream_) {
    encoder_.reset();
    charge();
    commit(200, json_head(200, out_.size() - gap, caller_, headers_));
  } else if (status_ == 0) {
    commit(200, stream_head(caller_, headers_));
  }
  is_ended_ = true;
}

void AnswerResponse::fail(const Error& error, const std::optional<Usage>& usage) {
  is_ended_ = true;
  if (status_ != 0) return encoder_->fail(error, usage, out_);
  encoder_.reset();
  memory_.release();
  out_.resize(gap);
  const Error served = dialect_->restate(error);
  commit(wire::status_of(served), error_response(*dialect_, served, caller_, headers_));
}

void AnswerResponse::commit(int status, std::string head) {
  status_ = status;
  head_ = std::move(head);
  is_chunked_ = status == 200 && is_stream() && caller_.takes_chunks;
}

std::string_view AnswerResponse::take() {
  if (!has_unsent()) return {};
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
  if (out_.capacity() > 4 * batch_bytes) out_.shrink_to_fit();
  if (memory_.size() > 0 && !is_ended_) charge();
}

}  // namespace cochat::server
