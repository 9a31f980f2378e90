#include "support/script_http2.hpp"

#include <nghttp2/nghttp2.h>
#include <openssl/ssl.h>

#include <array>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <future>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "support/sockets.hpp"

namespace cochat::test {
namespace {

using Play = std::function<void(ScriptStream&, SeenRequest)>;

/// Its mutex guards OpenSSL, nghttp2 and the streams.
class Http2Connection {
 public:
  Http2Connection(SSL* tls, int stream_limit, const Play& play) : tls_(tls), play_(&play) {
    SSL_clear_mode(tls, SSL_MODE_AUTO_RETRY);
    nghttp2_session_callbacks* callbacks = nullptr;
    nghttp2_session_callbacks_new(&callbacks);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
    nghttp2_session* session = nullptr;
    nghttp2_session_server_new(&session, callbacks, this);
    nghttp2_session_callbacks_del(callbacks);
    session_.reset(session);
    set_stream_limit(stream_limit);
  }

  void run() {
    std::unique_lock lock(mutex_);
    std::array<std::uint8_t, 16384> record{};
    while (true) {
      flush();
      lock.unlock();
      // Under Wine, a poll that starts after `end_both_ways()` never ends.
      char first = 0;
      recv(socket_, &first, 1, MSG_PEEK);
      scripts_.remove_if([](const std::future<void>& script) {
        return script.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
      });
      lock.lock();
      const int size = SSL_read(tls_, record.data(), record.size());
      if (size <= 0 || nghttp2_session_mem_recv(session_.get(), record.data(), size) < 0) break;
    }
    for (const auto& [id, stream] : streams_) stream->is_closed = true;
    changed_.notify_all();
  }

 private:
  struct Stream final : ScriptStream {
    Stream(Http2Connection& connection, std::int32_t id) : owner(&connection), id(id) {}

    void begin(int status, const Headers& headers) override {
      Headers all{{":status", std::to_string(status)}};
      all.insert(all.end(), headers.begin(), headers.end());
      std::vector<nghttp2_nv> fields;
      for (auto& [name, value] : all) {
        fields.push_back({reinterpret_cast<std::uint8_t*>(name.data()),
                          reinterpret_cast<std::uint8_t*>(value.data()), name.size(), value.size(),
                          NGHTTP2_NV_FLAG_NONE});
      }
      const nghttp2_data_provider body{{}, read_body};
      const std::lock_guard lock(owner->mutex_);
      if (is_closed) throw ClientGone();
      nghttp2_submit_response(owner->session_.get(), id, fields.data(), fields.size(), &body);
      owner->flush();
    }

    void write(std::string_view bytes, bool is_last) override {
      std::unique_lock lock(owner->mutex_);
      if (is_closed) throw ClientGone();
      unsent = bytes;
      has_ended = is_last;
      nghttp2_session_resume_data(owner->session_.get(), id);
      owner->flush();
      owner->changed_.wait(lock, [this] { return unsent.empty() || is_closed; });
    }

    void refuse(bool requires_http1) override {
      reset_unless_ended(requires_http1 ? NGHTTP2_HTTP_1_1_REQUIRED : NGHTTP2_REFUSED_STREAM);
    }

    void go_silent() override {
      const std::lock_guard lock(owner->mutex_);
      owner->is_silent_ = true;
    }

    void set_stream_limit(int limit) override {
      const std::lock_guard lock(owner->mutex_);
      owner->set_stream_limit(limit);
      owner->flush();
    }

    void hang_up() override { end_both_ways(owner->socket_); }

    void wait_for_close() override {
      std::unique_lock lock(owner->mutex_);
      owner->changed_.wait(lock, [this] { return is_closed; });
    }

    void reset_unless_ended(std::uint32_t code) const {
      const std::lock_guard lock(owner->mutex_);
      if (has_ended || is_closed) return;
      nghttp2_submit_rst_stream(owner->session_.get(), NGHTTP2_FLAG_NONE, id, code);
      owner->flush();
    }

    Http2Connection* owner;
    std::int32_t id;
    SeenRequest request;
    std::string_view unsent;
    bool has_ended = false;
    bool is_closed = false;
  };

  static const std::shared_ptr<Stream>& stream_of(void* self, std::int32_t id) {
    auto& connection = *static_cast<Http2Connection*>(self);
    std::shared_ptr<Stream>& stream = connection.streams_[id];
    if (!stream) stream = std::make_shared<Stream>(connection, id);
    return stream;
  }

  static int on_header(nghttp2_session*, const nghttp2_frame* frame, const std::uint8_t* name,
                       std::size_t name_size, const std::uint8_t* value, std::size_t value_size,
                       std::uint8_t, void* self) {
    stream_of(self, frame->hd.stream_id)
        ->request.headers[std::string(name, name + name_size)]
        .assign(value, value + value_size);
    return 0;
  }

  static int on_data(nghttp2_session*, std::uint8_t, std::int32_t id, const std::uint8_t* bytes,
                     std::size_t size, void* self) {
    stream_of(self, id)->request.body.append(reinterpret_cast<const char*>(bytes), size);
    return 0;
  }

  static int on_frame(nghttp2_session*, const nghttp2_frame* frame, void* self) {
    if (frame->hd.stream_id == 0 || (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) == 0) return 0;
    auto& connection = *static_cast<Http2Connection*>(self);
    const std::shared_ptr<Stream> stream = stream_of(self, frame->hd.stream_id);
    stream->request.method = stream->request.headers[":method"];
    stream->request.target = stream->request.headers[":path"];
    connection.scripts_.push_back(std::async(std::launch::async, [stream] {
      (*stream->owner->play_)(*stream, std::move(stream->request));
      stream->reset_unless_ended(NGHTTP2_INTERNAL_ERROR);
    }));
    return 0;
  }

  static int on_close(nghttp2_session*, std::int32_t id, std::uint32_t, void* self) {
    stream_of(self, id)->is_closed = true;
    static_cast<Http2Connection*>(self)->streams_.erase(id);
    return 0;
  }

  static ssize_t read_body(nghttp2_session*, std::int32_t id, std::uint8_t* into, std::size_t room,
                           std::uint32_t* flags, nghttp2_data_source*, void* self) {
    Stream& stream = *stream_of(self, id);
    if (stream.unsent.empty() && !stream.has_ended) return NGHTTP2_ERR_DEFERRED;
    const std::size_t size = stream.unsent.copy(reinterpret_cast<char*>(into), room);
    stream.unsent.remove_prefix(size);
    if (stream.unsent.empty() && stream.has_ended) *flags |= NGHTTP2_DATA_FLAG_EOF;
    return static_cast<ssize_t>(size);
  }

  void set_stream_limit(int limit) {
    const nghttp2_settings_entry entry{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS,
                                       static_cast<std::uint32_t>(limit)};
    nghttp2_submit_settings(session_.get(), NGHTTP2_FLAG_NONE, &entry, 1);
  }

  /// A failure to write shows in the next read.
  void flush() {
    const std::uint8_t* bytes = nullptr;
    for (ssize_t size = 0; (size = nghttp2_session_mem_send(session_.get(), &bytes)) > 0;) {
      if (!is_silent_) SSL_write(tls_, bytes, static_cast<int>(size));
    }
    changed_.notify_all();
  }

  SSL* tls_;
  int socket_ = SSL_get_fd(tls_);
  const Play* play_;
  bool is_silent_ = false;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::int32_t, std::shared_ptr<Stream>> streams_;
  std::unique_ptr<nghttp2_session, decltype(&nghttp2_session_del)> session_{nullptr,
                                                                            nghttp2_session_del};
  std::list<std::future<void>> scripts_;  // Destroying them waits for their threads.
};

}  // namespace

void serve_http2(SSL* tls, int stream_limit, const Play& play) {
  Http2Connection(tls, stream_limit, play).run();
}

}  // namespace cochat::test
