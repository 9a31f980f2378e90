#include "transport/http2/framer.hpp"

// MSVC has no `ssize_t`. From 1.60 on, nghttp2 has a form of each function that needs none.
#define NGHTTP2_NO_SSIZE_T
#include <nghttp2/nghttp2.h>

#include <algorithm>
#include <array>
#include <boost/asio/error.hpp>
#include <charconv>
#include <limits>
#include <new>
#include <utility>

#include "base/errors.hpp"
#include "base/headers.hpp"

namespace cochat::transport::http2 {
namespace {

#if NGHTTP2_VERSION_NUM < 0x013c00
using nghttp2_ssize = ssize_t;
using nghttp2_data_provider2 = nghttp2_data_provider;
constexpr auto nghttp2_submit_request2 = nghttp2_submit_request;
constexpr auto nghttp2_session_mem_recv2 = nghttp2_session_mem_recv;
constexpr auto nghttp2_session_mem_send2 = nghttp2_session_mem_send;
#endif

/// Servers on nghttp2 close a connection after a burst of 1,000 resets. This leaves room for those
/// of the streams that are still open.
constexpr std::size_t max_resets = 500;

std::string_view text_at(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

/// nghttp2 copies both, and puts the name in lower case. What may be a key stays out of the table
/// that all calls share, where the size of another request could show that it has guessed right.
nghttp2_nv field_of(std::string_view name, std::string_view value) {
  const auto bytes = [](std::string_view text) {
    return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
  };
  const bool is_harmless =
      is_one_of(name, {":method", ":scheme", ":authority"}) || is_harmless_header(name);
  const std::uint8_t flags = is_harmless ? NGHTTP2_NV_FLAG_NONE : NGHTTP2_NV_FLAG_NO_INDEX;
  return {bytes(name), bytes(value), name.size(), value.size(), flags};
}

Error reset_error(std::uint32_t code) {
  ErrorDetails details;
  details.cause = asio::error::connection_reset;
  details.fault = Fault::uncertain;
  return {ErrorKind::connection,
          std::string("the server reset the stream: ") + nghttp2_http2_strerror(code), details};
}

Error not_http2(std::string_view reason) {
  return {ErrorKind::malformed, "the reply is not valid HTTP/2: " + std::string(reason)};
}

}  // namespace

struct Framer::Callbacks {
  /// Runs `action` if somebody still waits for that stream. No exception may pass through nghttp2.
  template <class Action>
  static int on_stream(void* self, std::int32_t id, Action action) noexcept {
    Framer& framer = *static_cast<Framer*>(self);
    const auto found = framer.streams_.find(id);
    try {
      if (found != framer.streams_.end() && !found->second->has_ended)
        action(framer, *found->second);
      return 0;
    } catch (...) {
      return NGHTTP2_ERR_CALLBACK_FAILURE;
    }
  }

  /// Those of 1xx responses and trailers count towards the limit, and are left out.
  static int on_header(nghttp2_session*, const nghttp2_frame* frame, const std::uint8_t* name,
                       std::size_t name_size, const std::uint8_t* value, std::size_t value_size,
                       std::uint8_t, void* self) {
    bool is_wanted = false;
    const int result = on_stream(self, frame->hd.stream_id, [&](Framer& framer, Stream& stream) {
      const std::string_view text = text_at(value, value_size);
      stream.header_bytes += name_size + value_size + 4;
      is_wanted = stream.header_bytes <= framer.max_header_bytes_;
      if (!is_wanted) {
        framer.takes_requests_ = false;  // No other frame can come until these headers end.
        framer.end(stream,
                   limit_error("the response's headers", "header_bytes", framer.max_header_bytes_));
      } else if (text_at(name, name_size) == ":status") {
        std::from_chars(text.data(), text.data() + text.size(), stream.status);
      } else if (stream.status >= 200 && !stream.has_head) {
        stream.headers.emplace_back(text_at(name, name_size), text);
      }
    });
    return result != 0 || is_wanted ? result : NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
  }

  /// A value with a space at its end would otherwise fail the whole response.
  static int skip_header(nghttp2_session*, const nghttp2_frame*, const std::uint8_t*, std::size_t,
                         const std::uint8_t*, std::size_t, std::uint8_t, void*) {
    return 0;
  }

  static int on_data(nghttp2_session* session, std::uint8_t, std::int32_t id,
                     const std::uint8_t* bytes, std::size_t size, void* self) {
    // The connection is credited at once, or one reader that stalls would stall all.
    nghttp2_session_consume_connection(session, size);
    return on_stream(self, id, [&](Framer& framer, Stream& stream) {
      std::vector<char>& arrived = stream.arrived;
      const std::size_t total = arrived.size() + size;
      if (total > stream.window) return framer.end(stream, not_http2("it ignores flow control"));
      if (total > arrived.capacity()) arrived.reserve(std::min(total + total / 2, stream.window));
      const std::string_view text = text_at(bytes, size);
      arrived.insert(arrived.end(), text.begin(), text.end());
      framer.listener_->changed(stream);
    });
  }

  static int on_received(nghttp2_session* session, const nghttp2_frame* frame, void* self) {
    Framer& framer = *static_cast<Framer*>(self);
    const nghttp2_frame_hd& head = frame->hd;
    const bool is_last = (head.flags & NGHTTP2_FLAG_END_STREAM) != 0;
    if (head.type == NGHTTP2_HEADERS || (head.type == NGHTTP2_DATA && is_last)) {
      return on_stream(self, head.stream_id, [&](Framer&, Stream& stream) {
        stream.has_head = stream.status >= 200;
        is_last ? framer.end(stream, std::nullopt) : framer.listener_->changed(stream);
      });
    }
    if (head.type == NGHTTP2_SETTINGS) {
      try {
        framer.set_stream_limit(
            nghttp2_session_get_remote_settings(session, NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS));
      } catch (...) {
        return NGHTTP2_ERR_CALLBACK_FAILURE;
      }
    } else if (head.type == NGHTTP2_GOAWAY) {
      framer.takes_requests_ = false;
      framer.note_error(frame->goaway.error_code);
      if (frame->goaway.error_code != NGHTTP2_NO_ERROR)
        framer.goaway_error_ = nghttp2_http2_strerror(frame->goaway.error_code);
    }
    return 0;
  }

  /// nghttp2 answers a mistake of the server's with RST_STREAM or GOAWAY, and often says no more.
  static int on_sent(nghttp2_session* session, const nghttp2_frame* frame, void* self) {
    if (frame->hd.type == NGHTTP2_GOAWAY)
      static_cast<Framer*>(self)->violation_ = nghttp2_http2_strerror(frame->goaway.error_code);
    return on_stream(self, frame->hd.stream_id, [&](Framer& framer, Stream& stream) {
      if (!std::exchange(stream.was_sent, true) && stream.window > small_window) {
        nghttp2_submit_window_update(session, NGHTTP2_FLAG_NONE, stream.id,
                                     static_cast<std::int32_t>(stream.window - small_window));
      }
      if (frame->hd.type == NGHTTP2_RST_STREAM)
        framer.end(stream, not_http2(nghttp2_http2_strerror(frame->rst_stream.error_code)));
    });
  }

  /// The streams that a GOAWAY leaves out are closed as refused.
  static int on_close(nghttp2_session*, std::int32_t id, std::uint32_t code, void* self) {
    const int result = on_stream(self, id, [&](Framer& framer, Stream& stream) {
      stream.was_refused = stream.status == 0 &&
                           (code == NGHTTP2_REFUSED_STREAM || code == NGHTTP2_HTTP_1_1_REQUIRED);
      framer.end(stream, reset_error(code));
    });
    Framer& framer = *static_cast<Framer*>(self);
    framer.note_error(code);
    if (framer.streams_.erase(id) == 0) std::erase(framer.finishing_, id);
    return result;
  }

  static nghttp2_ssize read_body(nghttp2_session*, std::int32_t id, std::uint8_t* into,
                                 std::size_t room, std::uint32_t* flags, nghttp2_data_source*,
                                 void* self) {
    nghttp2_ssize size = NGHTTP2_ERR_DEFERRED;
    const int result = on_stream(self, id, [&](Framer& framer, Stream& stream) {
      if (stream.is_answered()) return;  // The body may be gone.
      size = static_cast<nghttp2_ssize>(stream.unsent.copy(reinterpret_cast<char*>(into), room));
      stream.unsent.remove_prefix(size);
      if (stream.unsent.empty()) *flags |= NGHTTP2_DATA_FLAG_EOF;
      if (stream.is_answered()) framer.listener_->changed(stream);
    });
    return result != 0 ? result : size;
  }

  static nghttp2_session* new_session(Framer& framer) {
    nghttp2_session_callbacks* callbacks = nullptr;
    nghttp2_option* option = nullptr;
    nghttp2_session* session = nullptr;
    if (nghttp2_session_callbacks_new(&callbacks) == 0 && nghttp2_option_new(&option) == 0) {
      nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
      nghttp2_session_callbacks_set_on_invalid_header_callback(callbacks, skip_header);
      nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
      nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_received);
      nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_sent);
      nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
      nghttp2_option_set_no_auto_window_update(option, 1);
#if NGHTTP2_VERSION_NUM >= 0x014300
      // It would take the frames that are on their way to a cancelled stream for an attack, and
      // end the other streams of the connection too.
      constexpr auto unlimited = std::numeric_limits<std::uint32_t>::max();
      nghttp2_option_set_glitch_rate_limit(option, unlimited, unlimited);
#endif
      nghttp2_session_client_new2(&session, callbacks, &framer, option);
    }
    nghttp2_session_callbacks_del(callbacks);
    nghttp2_option_del(option);
    if (session == nullptr) throw std::bad_alloc();
    return session;
  }
};

Framer::Framer(Listener& listener, std::size_t max_header_bytes)
    : listener_(&listener),
      max_header_bytes_(max_header_bytes),
      session_(Callbacks::new_session(*this), nghttp2_session_del) {
  const std::array<nghttp2_settings_entry, 2> settings{
      {{NGHTTP2_SETTINGS_ENABLE_PUSH, 0}, {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, small_window}}};
  nghttp2_submit_settings(session_.get(), NGHTTP2_FLAG_NONE, settings.data(), settings.size());
  nghttp2_session_set_local_window_size(session_.get(), NGHTTP2_FLAG_NONE, 0,
                                        max_streams * large_window);
}

void Framer::open(Stream& stream, const Target& target) {
  // nghttp2 would queue it behind answers that may take minutes.
  const bool is_full = stream_limit_ != 0 && streams_.size() >= stream_limit_;
  if (!takes_requests_ || is_full) return refuse(stream);
  reset_finishing_beyond(std::max<std::size_t>(stream_limit_, 1) - 1);

  const std::string_view host = find_header(target.headers, "Host").value_or("");
  const std::string length = std::to_string(stream.unsent.size());
  const bool has_body = !stream.unsent.empty();
  std::vector<nghttp2_nv> fields;
  fields.reserve(target.headers.size() + 5);
  fields.push_back(field_of(":method", target.method(has_body)));
  fields.push_back(field_of(":scheme", "https"));
  fields.push_back(field_of(":authority", host.empty() ? target.authority : host));
  fields.push_back(field_of(":path", target.path_and_query));
  if (has_body) fields.push_back(field_of("content-length", length));
  for (const auto& [name, value] : target.headers) {
    const bool is_of_http1 = is_one_of_in_any_case(
        name, {"Host", "Connection", "Keep-Alive", "Proxy-Connection", "TE", "Upgrade"});
    if (!value.empty() && !is_of_http1) fields.push_back(field_of(name, trimmed(value)));
  }

  const nghttp2_data_provider2 body{{}, Callbacks::read_body};
  stream.id = nghttp2_submit_request2(session_.get(), nullptr, fields.data(), fields.size(),
                                      has_body ? &body : nullptr, nullptr);
  if (stream.id < 0) throw std::bad_alloc();
  if (stream.id == std::numeric_limits<std::int32_t>::max()) takes_requests_ = false;
  if (streams_.empty() && has_been_used_) may_be_dead_ = true;
  streams_[stream.id] = &stream;
}

void Framer::reset_finishing_beyond(std::size_t streams) {
  while (!finishing_.empty() && streams_.size() + finishing_.size() > streams) {
    reset(finishing_.front());
    finishing_.pop_front();
  }
}

void Framer::refuse(Stream& stream) {
  stream.was_refused = true;
  end(stream, reset_error(NGHTTP2_REFUSED_STREAM));
}

void Framer::set_stream_limit(std::size_t limit) {
  if (limit == 0) retire();  // It is legal, and may last for any time.
  stream_limit_ = std::clamp<std::size_t>(limit, 1, max_streams);
  if (streams_.size() + finishing_.size() <= limit) return;
  reset_finishing_beyond(limit);
  std::erase_if(streams_, [this](const auto& each) {
    const auto [id, stream] = each;
    if (stream->was_sent) return false;
    reset(id);  // nghttp2 then sends nothing of it.
    refuse(*stream);
    return true;
  });
}

bool Framer::needs_credit(const Stream& stream) const {
  constexpr std::int32_t largest_frame = 16384;  // A server may wait until a whole one fits.
  return !stream.has_ended &&
         nghttp2_session_get_stream_local_window_size(session_.get(), stream.id) <= largest_frame;
}

void Framer::credit(const Stream& stream) {
  const std::int32_t left = nghttp2_session_get_stream_local_window_size(session_.get(), stream.id);
  const std::int32_t more = static_cast<std::int32_t>(stream.window - stream.arrived.size()) - left;
  if (stream.has_ended || left < 0 || more <= 0) return;
  nghttp2_submit_window_update(session_.get(), NGHTTP2_FLAG_NONE, stream.id, more);
}

void Framer::drop(const Stream& stream, bool may_finish) {
  has_been_used_ = true;
  if (streams_.erase(stream.id) == 0) return;
  if (may_finish && stream.unsent.empty()) return finishing_.push_back(stream.id);
  reset(stream.id);
}

void Framer::reset(std::int32_t id) {
  if (++resets_ == max_resets) takes_requests_ = false;
  nghttp2_submit_rst_stream(session_.get(), NGHTTP2_FLAG_NONE, id, NGHTTP2_CANCEL);
}

void Framer::note_error(std::uint32_t code) noexcept {
  if (code != NGHTTP2_HTTP_1_1_REQUIRED) return;
  requires_http1_ = true;
  retire();
}

void Framer::ping() { nghttp2_submit_ping(session_.get(), NGHTTP2_FLAG_NONE, nullptr); }

void Framer::go_away() noexcept {
  nghttp2_session_terminate_session(session_.get(), NGHTTP2_NO_ERROR);
}

void Framer::receive(std::string_view bytes) {
  if (bytes.empty()) return;
  // This answers the first bytes of the connection, so it says nothing of a later request.
  constexpr std::string_view settings_ack("\0\0\0\4\1\0\0\0\0", 9);
  if (bytes != settings_ack) may_be_dead_ = false;
  const nghttp2_ssize result = nghttp2_session_mem_recv2(
      session_.get(), reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  if (result < 0) throw not_http2(nghttp2_strerror(static_cast<int>(result)));
}

bool Framer::has_output() const { return nghttp2_session_want_write(session_.get()) != 0; }

std::string Framer::take_output() {
  if (!violation_.empty()) throw not_http2(violation_);
  std::string output;
  while (output.size() < 65536 && has_output()) {
    const std::uint8_t* bytes = nullptr;
    const nghttp2_ssize size = nghttp2_session_mem_send2(session_.get(), &bytes);
    if (size < 0) throw not_http2(nghttp2_strerror(static_cast<int>(size)));
    if (size == 0) break;
    output += text_at(bytes, size);
  }
  return output;
}

void Framer::fail_all(const Error& error) {
  takes_requests_ = false;
  for (const auto& [id, stream] : std::exchange(streams_, {})) {
    if (stream->has_ended) continue;
    stream->was_refused = !stream->was_sent;
    stream->found_dead = may_be_dead_;
    end(*stream, error);
  }
}

void Framer::end(Stream& stream, std::optional<Error> failure) {
  stream.has_ended = true;
  stream.failure = std::move(failure);
  listener_->changed(stream);
}

}  // namespace cochat::transport::http2
