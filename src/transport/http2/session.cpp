#include "transport/http2/session.hpp"

#include <algorithm>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <exception>
#include <string>
#include <typeinfo>
#include <utility>
#include <vector>

#include "base/errors.hpp"

namespace cochat::transport::http2 {

using boost::system::error_code;

namespace {

/// Less than the delay of a first retry. To give a connection up wrongly costs only a handshake.
constexpr std::chrono::milliseconds probe_patience = round_trip / 2;

/// Any other may be a strand or hold a lock, inside which other callers' code must not run.
bool is_plain_executor(const asio::any_io_executor& executor) {
  return executor.target_type() == typeid(asio::io_context::executor_type) ||
         executor.target_type() == typeid(asio::thread_pool::executor_type);
}

}  // namespace

/// If it is destroyed unused, so is the context. A waiter owns the call that owns its stream, so
/// the waiters must go then, as the handler of a call's own read would.
class Session::ReadHandler {
 public:
  explicit ReadHandler(Session& session) : session_(session.shared_from_this()) {}
  ReadHandler(ReadHandler&&) noexcept = default;
  ReadHandler& operator=(ReadHandler&&) = delete;
  ~ReadHandler() {
    if (session_) session_->drop_waiters();
  }

  void operator()(error_code error, std::size_t size) {
    std::exchange(session_, nullptr)->on_read(error, size);
  }

 private:
  std::shared_ptr<Session> session_;
};

Session::Session(const asio::any_io_executor& executor, std::unique_ptr<Connection> connection,
                 const Settings& settings, std::function<void()> on_limit)
    : context_(async::with_new_lock(executor)),
      connection_(std::move(connection)),
      framer_(*this, settings.max_header_bytes),
      resumes_inline_(is_plain_executor(executor)),
      ping_after_(settings.ping_after),
      silence_(std::in_place, context_.executor, [this] { on_silence(); }),
      on_limit_(std::move(on_limit)) {}

Session::~Session() {
  const auto guard = lock();  // Another thread may be in the timer's handler.
  silence_.reset();
  if (has_failed_ || is_writing_) return;
  framer_.go_away();
  try {
    connection_->write_now(framer_.take_output());
  } catch (const std::exception&) {
    return;  // The connection closes all the same.
  }
}

void Session::catch_up() {
  if (!is_reading_ && !has_failed_) {
    // The handshake may have read more than it needed.
    if (!connection_->input().empty() || connection_->has_ended() || connection_->read_now())
      take_input(true);
  }
  if (!probed_at_ || Clock::now() - *probed_at_ < probe_patience) return;
  framer_.retire();
  takes_requests_ = false;
}

void Session::open(AwaitedStream& stream, const Target& target) {
  framer_.open(stream, target);
  flush();
}

void Session::credit(const Stream& stream) {
  catch_up();  // The end of the answer may be there, and then nothing need be sent.
  framer_.credit(stream);
  flush();
}

void Session::drop(AwaitedStream& stream, bool may_finish) noexcept {
  // A call that gives up in silence may have met a dead connection, which its retry must avoid.
  if (!stream.has_ended && !may_finish && !probed_at_ && silent_since_ &&
      Clock::now() - *silent_since_ >= probe_patience) {
    probed_at_ = Clock::now();
    framer_.ping();
  }
  framer_.drop(stream, may_finish);
  flush();
  // Closing tells a server that is behind with its reading sooner than the reset would.
  if (is_writing_ && !framer_.has_streams())
    fail(connection_lost("the server reads nothing", asio::error::timed_out));
}

void Session::wait(AwaitedStream& stream, const asio::any_io_executor& executor,
                   detail::UniqueCallback then) {
  if (has_failed_) return asio::post(executor, std::move(then));
  stream.waiter.executor = executor;
  stream.waiter.then = std::move(then);
  waiting_.push_back(stream);
  if (!is_reading_) read();
}

void Session::wake(AwaitedStream& stream) {
  changed(stream);
  rest_unless_awaited();
}

void Session::changed(Stream& stream) {
  auto& awaited = static_cast<AwaitedStream&>(stream);
  if (!awaited.is_linked()) return;
  waiting_.erase(waiting_.iterator_to(awaited));
  if (first_woken_ != nullptr) {
    *std::exchange(first_woken_, nullptr) = std::move(awaited.waiter);
  } else {
    asio::post(awaited.waiter.executor, std::move(awaited.waiter.then));
  }
}

void Session::wake_all() {
  while (!waiting_.empty()) changed(waiting_.front());
}

void Session::watch_silence() {
  const Clock::time_point now = Clock::now();
  if (!silent_since_) silent_since_ = now;
  // After a rest, what has come meanwhile needs a moment to be read.
  silence_->expire_at(std::max(*silent_since_ + ping_after_, now + ping_after_ / 16));
  silence_->start();
}

void Session::read() {
  watch_silence();
  is_reading_ = true;
  connection_->async_read(ReadHandler(*this));
}

void Session::on_read(error_code error, std::size_t size) {
  // One caller goes on in this handler, which saves most chunks a post and a poll of the reactor.
  Continuation first;
  auto guard = lock();
  is_reading_ = false;
  if (error != asio::error::operation_aborted && !has_failed_) {
    connection_->read_completed(error, size);
    if (resumes_inline_) first_woken_ = &first;
    take_input(false);
    first_woken_ = nullptr;
  }
  const bool is_awaited = !waiting_.empty();
  if (is_awaited) read();
  guard.unlock();

  if (first.then) asio::dispatch(first.executor, std::move(first.then));
  if (is_awaited) return;
  // That caller has usually waited again by now, and then the timer runs on.
  guard.lock();
  rest_unless_awaited();
}

void Session::receive() {
  ReadBuffer& input = connection_->input();
  do {
    framer_.receive({input.data().data(), input.data().size()});
    input.consume(input.data().size());
  } while (connection_->read_backlog());
}

void Session::take_input(bool takes_all) noexcept {
  constexpr int max_reads = 256;  // Flow control bounds the data, but not other frames.
  silent_since_.reset();
  probed_at_.reset();
  has_pinged_ = false;
  try {
    receive();
    // A socket that the server has closed answers any write with a reset, and then drops what it
    // has not delivered. So all that has arrived is read before anything is sent.
    takes_all = takes_all || framer_.has_output();
    for (int reads = 0; takes_all && reads < max_reads && !connection_->has_ended(); ++reads) {
      if (!connection_->read_now()) break;
      receive();
    }
  } catch (...) {
    return fail(Error::from(std::current_exception()));
  }
  flush();
  if (connection_->has_ended()) {
    const std::string reason(framer_.goaway_error());
    const Error hang_up = connection_lost(
        "the server hung up" + (reason.empty() ? "" : " with " + reason), asio::error::eof);
    return fail(reason.empty() ? connection_->failure().value_or(hang_up) : hang_up);
  }
  if (stream_limit_ == framer_.stream_limit()) return;
  stream_limit_ = framer_.stream_limit();
  on_limit_();
  wake_all();
}

void Session::flush() noexcept {
  try {
    for (bool has_more = true; has_more && !is_writing_ && !has_failed_;) {
      const std::string output = framer_.take_output();
      has_more = !output.empty();
      is_writing_ = !connection_->write_now(output);
      if (!is_writing_) continue;
      watch_silence();
      connection_->async_wait_writable(
          asio::bind_executor(context_.executor, [self = shared_from_this()](error_code) {
            self->is_writing_ = false;
            self->flush();
            self->rest_unless_awaited();
          }));
    }
  } catch (...) {
    fail(Error::from(std::current_exception()));
  }
  if (!framer_.takes_requests()) takes_requests_ = false;
}

void Session::on_silence() {
  if (waiting_.empty() && !is_writing_) return;
  if (std::exchange(has_pinged_, true))
    return fail(connection_lost("the server does not answer a ping", asio::error::timed_out));
  silent_since_ = Clock::now();
  silence_->expire_at(*silent_since_ + ping_after_);
  silence_->start();
  framer_.ping();
  flush();
}

void Session::fail(const Error& error) {
  if (std::exchange(has_failed_, true)) return;
  takes_requests_ = false;
  framer_.fail_all(as_one_incident(error));
  wake_all();
  connection_->cancel();
  silence_->stop();
}

void Session::rest_unless_awaited() {
  if (!waiting_.empty()) return;
  if (!is_writing_) silence_->stop();
  if (is_reading_) connection_->cancel();  // A wait to write starts again by itself.
}

void Session::drop_waiters() noexcept {
  std::vector<detail::UniqueCallback> waiters;  // They are destroyed after the lock is released.
  const auto guard = lock();
  for (AwaitedStream& stream : waiting_) waiters.push_back(std::move(stream.waiter.then));
  waiting_.clear();
  fail(connection_lost("the client's context has ended", asio::error::shut_down));
}

}  // namespace cochat::transport::http2
