#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/buffer.hpp>
#include <boost/asio/socket_base.hpp>
#include <cochat/answer.hpp>
#include <cochat/error.hpp>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <utility>

namespace cochat::detail {

/// The connection that an answer is written to, with its type erased.
class AnswerSocket {
 public:
  using Executor = boost::asio::any_io_executor;
  using OnWritten = std::function<void(boost::system::error_code, std::size_t)>;
  using OnReadable = std::function<void(boost::system::error_code)>;

  AnswerSocket(std::intptr_t descriptor, bool is_plain) noexcept
      : descriptor(descriptor), is_plain(is_plain) {}
  AnswerSocket(const AnswerSocket&) = delete;
  AnswerSocket& operator=(const AnswerSocket&) = delete;
  virtual ~AnswerSocket() = default;

  virtual void write_some(std::string_view bytes, const Executor& executor, OnWritten then) = 0;
  virtual void wait_readable(const Executor& executor, boost::asio::cancellation_slot slot,
                             OnReadable then) = 0;
  /// Closes the socket, drops what it has not sent, and so ends both operations.
  virtual void reset() = 0;

  const std::intptr_t descriptor;
  const bool is_plain;  ///< Whether bytes may go straight to the descriptor: no TLS, no pacing.
};

/// `Socket` is the lowest layer of `Stream`.
template <class Stream, class Socket>
class AnswerStream final : public AnswerSocket {
 public:
  AnswerStream(Stream& stream, Socket& socket, bool is_plain)
      : AnswerSocket(static_cast<std::intptr_t>(socket.native_handle()), is_plain),
        stream_(&stream),
        socket_(&socket) {}

  void write_some(std::string_view bytes, const Executor& executor, OnWritten then) override {
    stream_->async_write_some(boost::asio::buffer(bytes.data(), bytes.size()),
                              boost::asio::bind_executor(executor, std::move(then)));
  }
  void wait_readable(const Executor& executor, boost::asio::cancellation_slot slot,
                     OnReadable then) override {
    namespace asio = boost::asio;
    socket_->async_wait(
        asio::socket_base::wait_read,
        asio::bind_cancellation_slot(slot, asio::bind_executor(executor, std::move(then))));
  }
  void reset() override {
    boost::system::error_code ignored;
    socket_->set_option(boost::asio::socket_base::linger(true, 0), ignored);
    socket_->cancel(ignored);  // Under Wine, closing does not end a write.
    socket_->close(ignored);
  }

 private:
  Stream* stream_;
  Socket* socket_;
};

/// What the head of a request says about the form of its response.
struct Caller {
  /// `version` is 10 or 11. An HTTP/1.0 stream can only end with its connection.
  Caller(unsigned version, bool wants_keep_alive) noexcept
      : takes_chunks(version >= 11), keep_alive(takes_chunks && wants_keep_alive) {}

  bool takes_chunks;
  bool keep_alive;
};

/// The whole of `cochat::write_answer()`.
boost::asio::awaitable<AnswerResult> write_answer(std::unique_ptr<AnswerSocket> socket,
                                                  Caller caller, async_generator<ChatChunk> chunks,
                                                  AnswerOptions options);
/// An answer that fails at once.
async_generator<ChatChunk> failing_with(Error error);

}  // namespace cochat::detail
