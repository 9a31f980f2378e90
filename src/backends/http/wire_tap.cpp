#include "backends/http/wire_tap.hpp"

#include "base/redaction.hpp"
#include "base/text.hpp"

namespace cochat::backends {
namespace {

std::string head_text(std::string first_line, const Headers& headers) {
  std::string text = std::move(first_line) + '\n';
  for (const auto& [name, value] : headers) {
    if (value.empty()) continue;
    text.append(name).append(": ").append(shown_header_value(name, value)) += '\n';
  }
  return text + '\n';
}

/// No secret holds a line break, so whole lines can be redacted however the reads split them.
class TappedResponse final : public transport::Response {
 public:
  TappedResponse(std::unique_ptr<Response> inner, WireTap tap, std::size_t max_line)
      : inner_(std::move(inner)), tap_(std::move(tap)), max_line_(max_line) {
    set_head(inner_->status(), inner_->headers());
  }
  TappedResponse(const TappedResponse&) = delete;
  TappedResponse& operator=(const TappedResponse&) = delete;
  ~TappedResponse() override { flush(true); }

  std::string_view next_piece() override {
    const std::string_view piece = inner_->next_piece();
    add(piece);
    if (inner_->has_ended()) {
      set_ended(inner_->failure());
      flush(failure().has_value());
    }
    return piece;
  }

  void wait(const asio::any_io_executor& executor, asio::cancellation_slot slot,
            detail::UniqueCallback then) override {
    inner_->wait(executor, slot, std::move(then));
  }

  void discard(const asio::any_io_executor& executor) override { inner_->discard(executor); }

 private:
  void add(std::string_view piece) {
    if (is_skipping_) {
      piece.remove_prefix(std::min(piece.find_first_of("\r\n"), piece.size()));
      is_skipping_ = piece.empty();
    }
    if (const std::size_t last = piece.find_last_of("\r\n"); last != piece.npos) {
      held_ += piece.substr(0, last + 1);
      piece.remove_prefix(last + 1);
      flush(false);
    }
    held_ += piece;
    if (held_.size() <= max_line_) return;
    is_skipping_ = true;
    flush(true);
  }

  void flush(bool is_cut) {
    if (held_.empty()) return;
    if (is_cut) held_ += cut_mark;
    tap_.show(WireText::received, std::exchange(held_, {}));
  }

  std::unique_ptr<Response> inner_;
  WireTap tap_;
  std::size_t max_line_;
  std::string held_;
  bool is_skipping_ = false;
};

}  // namespace

void WireTap::show_request(const transport::Request& request) const {
  const transport::Target& target = *request.target;
  const std::string method = std::string(target.method(!request.body.empty())) + ' ';
  show(WireText::sent,
       head_text(method + target.origin + target.path_and_query, target.headers) + request.body);
}

std::unique_ptr<transport::Response> WireTap::follow(std::unique_ptr<transport::Response> response,
                                                     std::size_t max_line) && {
  show(WireText::received,
       head_text("HTTP " + std::to_string(response->status()), response->headers()));
  return std::make_unique<TappedResponse>(std::move(response), std::move(*this), max_line);
}

void WireTap::show(WireText::Direction direction, std::string_view text) const {
  const std::string safe = secrets_.redact(redact_known_shapes(text));
  (*on_wire_)(WireText(direction, safe));
}

}  // namespace cochat::backends
