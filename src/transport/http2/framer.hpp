#pragma once

#include <cochat/error.hpp>
#include <cochat/headers.hpp>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "transport/request.hpp"

struct nghttp2_session;

namespace cochat::transport::http2 {

/// How much of a response may arrive that its reader has not asked for. A stream's window can only
/// grow, so all begin with the small one.
inline constexpr std::size_t small_window = std::size_t{32} << 10;
inline constexpr std::size_t large_window = std::size_t{112} << 10;

/// What is known of one request and its response.
struct Stream {
  /// Whether the request's body is no longer needed, and the response can be looked at.
  bool is_answered() const noexcept {
    return has_ended || (has_head && (unsent.empty() || status >= 300));
  }

  std::vector<char> arrived;  ///< Of the response's body, and not yet taken.
  std::size_t window = small_window;
  std::int32_t id = 0;
  bool was_sent = false;  ///< The request's head, that is.
  bool has_head = false;
  bool has_ended = false;
  bool was_refused = false;  ///< The server has not run the request, and will not.
  bool found_dead = false;   ///< The connection had been idle, and failed with no word more.
  int status = 0;
  std::string_view unsent;  ///< The rest of the request's body.
  Headers headers;
  std::size_t header_bytes = 0;
  std::optional<Error> failure;
};

/// The client's side of one HTTP/2 connection, with no I/O and no lock.
class Framer {
 public:
  /// The most streams at once, whatever the server allows, since they all fail together.
  static constexpr std::size_t max_streams = 256;

  /// Hears of each stream that has changed. It must not call the framer.
  class Listener {
   public:
    virtual void changed(Stream& stream) = 0;

   protected:
    ~Listener() = default;
  };

  Framer(Listener& listener, std::size_t max_header_bytes);
  Framer(const Framer&) = delete;
  Framer& operator=(const Framer&) = delete;

  /// Starts the request of `stream`, which must stay where it is until it is dropped. The stream is
  /// refused unless the connection `takes_requests()` and has room for it.
  void open(Stream& stream, const Target& target);

  /// Whether the server has nearly used up the window of `stream`. Credit is not sent sooner, since
  /// a server that has finished and closed answers it with a reset, which drops the end of the
  /// answer.
  bool needs_credit(const Stream& stream) const;
  /// Lets the server fill the window of `stream`, of which `arrived` is a part.
  void credit(const Stream& stream);

  /// Forgets `stream` and resets it. One that `may_finish` is reset only if its place is needed.
  void drop(const Stream& stream, bool may_finish);

  void ping();
  /// Says GOAWAY, before an orderly close.
  void go_away() noexcept;
  /// Takes no more requests. Those that it has go on.
  void retire() noexcept { takes_requests_ = false; }

  /// These two throw an `Error` if the connection cannot go on.
  void receive(std::string_view bytes);
  /// About 64 KiB at most of what there is to send.
  std::string take_output();
  bool has_output() const;

  /// Ends every stream that has not ended, and takes no more.
  void fail_all(const Error& error);

  /// How many streams it takes at once, or 0 until the server has said so.
  std::size_t stream_limit() const noexcept { return stream_limit_; }
  bool takes_requests() const noexcept { return takes_requests_; }
  bool requires_http1() const noexcept { return requires_http1_; }
  bool has_streams() const noexcept { return !streams_.empty(); }
  /// The error that the server's GOAWAY has named, or empty.
  std::string_view goaway_error() const noexcept { return goaway_error_; }

 private:
  struct Callbacks;

  void reset(std::int32_t id);
  void reset_finishing_beyond(std::size_t streams);
  void refuse(Stream& stream);
  void set_stream_limit(std::size_t limit);
  void note_error(std::uint32_t code) noexcept;
  void end(Stream& stream, std::optional<Error> failure);

  Listener* listener_;
  std::size_t max_header_bytes_;
  std::size_t stream_limit_ = 0;
  std::size_t resets_ = 0;
  bool takes_requests_ = true;
  bool requires_http1_ = false;
  bool has_been_used_ = false;  // By a call that has ended, or by a warm-up.
  bool may_be_dead_ = false;    // Nothing has come since it was idle.
  std::string_view goaway_error_;
  std::string_view violation_;  // The error with which nghttp2 has given the connection up.
  std::unordered_map<std::int32_t, Stream*> streams_;
  std::deque<std::int32_t> finishing_;  // Dropped, but left to end by themselves.
  std::unique_ptr<nghttp2_session, void (*)(nghttp2_session*)> session_;
};

}  // namespace cochat::transport::http2
