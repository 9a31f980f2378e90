#include "server/answer_writer.hpp"

#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <utility>

#include "async/reader.hpp"
#include "base/footprint.hpp"
#include "base/time.hpp"
#include "client/call_recorder.hpp"
#include "platform/socket.hpp"
#include "server/answer_response.hpp"
#include "server/error_reply.hpp"
#include "server/hang_up_watch.hpp"

namespace cochat::server {

/// Moves one answer from its generator to its caller. It waits for four things at once (a chunk,
/// a write, a hang-up, a deadline), so it is made of handlers, not of a coroutine. The timer is
/// pending from start to end, and so owns the writer; it is set again only when it fires or a
/// deadline comes closer, never for a chunk.
class AnswerWriter : public std::enable_shared_from_this<AnswerWriter> {
 public:
  AnswerWriter(const asio::any_io_executor& executor, std::unique_ptr<detail::AnswerSocket> socket,
               Caller caller, async_generator<ChatChunk> chunks, AnswerOptions options,
               std::shared_ptr<MemoryBudget> budget, AnswerResult& result)
      : plain_descriptor_(socket->is_plain ? socket->descriptor : platform::no_socket),
        response_(options, caller, std::move(budget)),
        recorder_(std::move(options.observer)),
        chunks_(std::move(chunks), executor),
        socket_(std::move(socket)),
        executor_(executor),
        timer_(executor, end_of_time),
        times_(options.times),
        keep_alive_(caller.keep_alive),
        result_(&result) {}

  AnswerWriter(const AnswerWriter&) = delete;
  AnswerWriter& operator=(const AnswerWriter&) = delete;
  ~AnswerWriter() { recorder_.cancel(); }

  /// Completes once the generator and the socket are no longer in use.
  static asio::awaitable<void> run(std::shared_ptr<AnswerWriter> writer) {
    // The awaiting frame must not own the writer, which owns that frame.
    auto begin = [writer = std::move(writer)](auto handler) mutable {
      const asio::cancellation_slot slot = asio::get_associated_cancellation_slot(handler);
      std::exchange(writer, nullptr)->start(detail::UniqueCallback(std::move(handler)), slot);
    };
    return asio::async_initiate<const asio::use_awaitable_t<>&, void()>(std::move(begin),
                                                                        asio::use_awaitable);
  }

 private:
  void start(detail::UniqueCallback then, asio::cancellation_slot slot) {
    then_ = std::move(then);
    if (slot.is_connected()) {
      slot.assign([weak = weak_from_this(), home = executor_](asio::cancellation_type type) {
        if (!(type & asio::cancellation_type::terminal)) return;
        asio::post(home, [weak] {
          if (const auto self = weak.lock()) self->interrupt();
        });
      });
    }

    platform::tune_for_streaming(socket_->descriptor);
    wait_until(next_deadline());
    hang_up_ = HangUpWatch::start(*socket_, executor_, [weak = weak_from_this()] {
      // A caller may close as soon as it has read the end, before that write's handler has run.
      const auto self = weak.lock();
      if (self && !self->response_.is_ended()) self->abandon();
    });
    advance();
  }

  bool is_writing() const noexcept { return !unsent_.empty(); }

  /// Goes on until it has to wait, and ends the writer if nothing is left to wait for.
  void advance() {
    while (!is_writing() && !is_abandoned_) {
      const bool can_take = !response_.is_ended() && !is_pulling_;
      if (can_take && !pull()) return flush_soon();
      if (can_take && take_chunk() && !response_.is_full()) continue;
      flush();
      if (!can_take) break;
    }
    if ((response_.is_ended() || is_abandoned_) && !is_pulling_ && !is_writing()) end();
  }

  /// Whether the generator has settled. If not, `advance()` runs again when it has.
  bool pull() {
    if (chunks_.poll()) return true;
    is_pulling_ = true;
    chunks_.wait([weak = weak_from_this()] {
      if (const auto self = weak.lock()) {
        self->is_pulling_ = false;
        self->last_read_at_.reset();
        self->advance();
      }
    });
    return false;
  }

  /// Returns whether the chunk came with the read that ended a wait, or with that of the chunk
  /// before it. The frames of one read share a write.
  bool take_chunk() {
    note_shared(this, 0);
    note_members(then_, response_);
    note_members(chunks_, executor_);
    try {
      std::optional<ChatChunk> chunk = chunks_.take();
      if (!chunk) {
        response_.finish(recorder_.end().usage);
        return false;
      }

      recorder_.see(*chunk);
      if (chunk->has_output()) ++chunk_count_;
      const bool was_held = response_.status() == 0;
      response_.add(*chunk, recorder_.has_output());
      if (was_held) tighten_timer();
      const Clock::time_point read_at = chunk->received_at();
      return std::exchange(last_read_at_, read_at).value_or(read_at) == read_at &&
             read_at != Clock::time_point();
    } catch (...) {
      fail(Error::from(std::current_exception()));
      return false;
    }
  }

  void fail(const Error& error) {
    chunks_.cancel();
    recorder_.fail(error);
    response_.fail(for_caller(error), recorder_.end().usage);
  }

  void flush() {
    unsent_ = response_.take();
    if (!is_writing()) return;
    wrote(plain_descriptor_ == platform::no_socket
              ? 0
              : platform::send_now(plain_descriptor_, unsent_));
  }

  /// Lets other answers take their chunks first. With their writes in a row, the system's code and
  /// ours displace each other from the caches less often.
  void flush_soon() {
    if (!response_.has_unsent()) return;
    asio::post(executor_, [weak = weak_from_this()] {
      if (const auto self = weak.lock()) self->advance();
    });
  }

  void wrote(std::size_t size) {
    last_write_at_ = Clock::now();
    unsent_.remove_prefix(size);
    if (!is_writing()) return response_.sent();
    tighten_timer();
    socket_->write_some(unsent_, executor_,
                        [self = shared_from_this()](boost::system::error_code error,
                                                    std::size_t n) { self->on_written(error, n); });
  }

  void on_written(boost::system::error_code error, std::size_t size) {
    if (error || is_abandoned_) {
      unsent_ = {};
      return abandon();
    }
    wrote(size);
    tighten_timer();
    advance();
  }

  Clock::time_point next_deadline() const {
    if (is_abandoned_) return end_of_time;
    if (is_writing()) return after(last_write_at_, times_.stall);
    if (!response_.is_stream() || response_.is_ended()) return end_of_time;
    return after(last_write_at_, response_.status() == 0 ? times_.hold_head : times_.keep_alive);
  }

  void tighten_timer() {
    if (const Clock::time_point time = next_deadline(); time < timer_.expiry()) wait_until(time);
  }

  void wait_until(Clock::time_point time) {
    timer_.expires_at(time);
    timer_.async_wait([self = shared_from_this()](boost::system::error_code replaced) {
      if (!replaced && self->then_) self->on_timer();
    });
  }

  void on_timer() {
    if (Clock::now() >= next_deadline()) {
      if (is_writing()) {
        abandon();
      } else {
        response_.break_silence();
        flush();
      }
    }
    if (then_) wait_until(next_deadline());
  }

  /// Terminal cancellation: the caller is told if that needs no waiting.
  void interrupt() {
    if (!then_ || is_abandoned_) return;
    keep_alive_ = false;
    if (is_writing() || plain_descriptor_ == platform::no_socket) return abandon();
    if (!response_.is_ended()) {
      fail(Error(ErrorKind::cancelled, "the server stopped before the answer was complete"));
      flush();
    }
    is_writing() ? abandon() : advance();
  }

  void abandon() {
    is_abandoned_ = true;
    keep_alive_ = false;
    recorder_.abandon();
    chunks_.cancel();
    hang_up_->stop();
    socket_->reset();
    advance();
  }

  void end() {
    if (!then_) return;
    timer_.cancel();
    hang_up_->stop();
    recorder_.report_end();
    result_->end = recorder_.end();
    result_->status = response_.status();
    result_->keep_alive = keep_alive_;
    result_->chunks = chunk_count_;
    asio::post(executor_, std::move(then_));
  }

  // Empty after the end. It owns the frame that hooks may refer to, so it is destroyed last.
  detail::UniqueCallback then_;

  platform::SocketHandle plain_descriptor_;
  bool is_pulling_ = false;
  bool is_abandoned_ = false;
  std::size_t chunk_count_ = 0;
  std::string_view unsent_;
  Clock::time_point last_write_at_ = Clock::now();
  std::optional<Clock::time_point> last_read_at_ = Clock::time_point();  // None after a wait.
  AnswerResponse response_;
  client::CallRecorder recorder_;

  async::Reader<ChatChunk> chunks_;
  std::unique_ptr<detail::AnswerSocket> socket_;
  asio::any_io_executor executor_;
  asio::steady_timer timer_;
  std::shared_ptr<HangUpWatch> hang_up_;
  AnswerTimes times_;
  bool keep_alive_;
  AnswerResult* result_;
};

asio::awaitable<AnswerResult> write_answer(std::unique_ptr<detail::AnswerSocket> socket,
                                           Caller caller, async_generator<ChatChunk> chunks,
                                           AnswerOptions options,
                                           std::shared_ptr<MemoryBudget> budget) {
  check_headers(options.headers);
  const asio::any_io_executor executor = co_await asio::this_coro::executor;
  AnswerResult result;
  co_await AnswerWriter::run(std::make_shared<AnswerWriter>(executor, std::move(socket), caller,
                                                            std::move(chunks), std::move(options),
                                                            std::move(budget), result));
  co_return result;
}

}  // namespace cochat::server
