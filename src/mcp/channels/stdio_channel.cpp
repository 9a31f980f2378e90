#include <boost/asio/steady_timer.hpp>
#include <deque>
#include <vector>

#include "base/text.hpp"
#include "base/time.hpp"
#include "mcp/channels/channel.hpp"
#include "mcp/protocol/line_decoder.hpp"
#include "process/start.hpp"

namespace cochat::mcp {
namespace {

/// Only these variables are passed on, so that no provider's key is.
platform::Command command_of(const ServerConfig& config) {
  platform::Command command{
      config.command, config.args, {config.env.begin(), config.env.end()}, config.cwd};
  for (const char* name : platform::basic_variables()) {
    if (const auto value = platform::variable(name)) command.variables.emplace(name, *value);
  }
  return command;
}

using boost::system::error_code;
using namespace std::chrono_literals;

/// A child's standard error: its lines go to the log, and its end into errors.
class ErrorOutput {
 public:
  void add(std::string_view bytes, const Context& context) {
    constexpr std::size_t max_line = 8192;
    tail_ += bytes;
    if (tail_.size() > 2 * quoted_bytes) tail_.erase(0, tail_.size() - quoted_bytes - 1);
    if (!context.options->on_log) return;
    for (const char c : bytes) {
      const bool is_end = c == '\n' || c == '\r';
      if (!is_end) line_ += c;
      if (is_end || line_.size() >= max_line) flush(context);
    }
  }

  void flush(const Context& context) {
    if (!line_.empty()) context.log(std::exchange(line_, {}));
  }

  /// A clause to add to an error, or empty.
  std::string quote() const {
    const bool is_cut = tail_.size() > quoted_bytes;
    const std::string_view end = trimmed(std::string_view(tail_).substr(
        is_cut ? character_start(tail_, tail_.size() - quoted_bytes) : 0));
    if (end.empty()) return "";
    return "; its standard error ends: " + std::string(is_cut ? cut_mark : "") + std::string(end);
  }

 private:
  static constexpr std::size_t quoted_bytes = 1500;

  std::string tail_;
  std::string line_;
};

class StdioChannel final : public Channel,
                           LineDecoder::Sink,
                           public std::enable_shared_from_this<StdioChannel> {
 public:
  StdioChannel(std::shared_ptr<const Context> context, Inbox& inbox, std::shared_ptr<void> receipt)
      : context_(std::move(context)),
        receipt_(std::move(receipt)),
        inbox_(&inbox),
        child_(process::start(context_->executor, command_of(context_->config))),
        timer_(context_->executor),
        lines_(context_->options->message_bytes) {}

  void start() {
    read(child_->output, output_buffer_);
    read(child_->errors, error_buffer_);
  }

  bool is_open() override {
    if (inbox_ != nullptr && !broke_at_ && child_->ending()) watch();
    return inbox_ != nullptr && !broke_at_;
  }

  void send(Outgoing message) override {
    const RequestId id = message.id;
    const bool is_notification = message.kind == Outgoing::notification;
    // A child that asks and never reads must not fill the memory with answers.
    constexpr std::size_t max_queued = 4000;  // More than one read can ask for.
    if (!is_notification || queue_.size() < max_queued) {
      queue_.push_back(std::move(message));
      queue_.back().text += '\n';
      write();
    }
    is_notification ? inbox_->on_done(id, std::nullopt) : watch_in(100ms);
  }

  bool withdraw(RequestId id) override {
    const auto found = std::ranges::find(queue_, id, &Outgoing::id);
    if (found == queue_.end()) return true;
    queue_.erase(found);
    return false;
  }

  std::string last_words() const override { return errors_.quote(); }

  void close() override {
    inbox_ = nullptr;
    // After a crash, what the child has left behind gets no end of input to wait for.
    next_step_at_ = after(Clock::now(), broke_at_ ? 0ms : context_->options->exit_timeout);
    write();
    watch_in(0ms);
  }

 private:
  static void close_pipe(auto& pipe) {
    error_code ignored;
    (void)pipe.close(ignored);
  }

  /// Starts on the next message, unless one is being written. After a failure nothing more is, and
  /// `watch()` finds the cause.
  void write() {
    if (!writing_.empty()) return;
    if (queue_.empty() && inbox_ == nullptr) close_pipe(child_->input);
    if (queue_.empty()) return;
    do {
      writing_ += queue_.front().text;
      queue_.pop_front();
    } while (!queue_.empty() && queue_.front().kind == Outgoing::notification);
    write_from(0);
  }

  /// `asio::async_write()` would go on without the lock.
  void write_from(std::size_t start) {
    child_->input.async_write_some(
        asio::buffer(writing_) + start,
        [this, self = shared_from_this(), start](error_code error, std::size_t size) {
          const auto guard = context_->lock();
          if (error) return;
          if (start + size < writing_.size()) return write_from(start + size);
          std::string().swap(writing_);
          write();
        });
  }

  void read(asio::readable_pipe& pipe, std::vector<char>& buffer) {
    pipe.async_read_some(asio::buffer(buffer),
                         [&, self = shared_from_this()](error_code error, std::size_t size) {
                           const auto guard = context_->lock();
                           const std::string_view bytes(buffer.data(), size);
                           if (&pipe == &child_->errors) {
                             error ? errors_.flush(*context_) : errors_.add(bytes, *context_);
                           } else if (inbox_ != nullptr) {
                             lines_.add(error ? "\n" : bytes, *this);
                           }
                           if (!error && !lines_.is_endless()) return read(pipe, buffer);
                           close_pipe(pipe);
                           watch();
                         });
  }

  void on_line(std::string_view line) override {
    std::vector<Incoming> messages = parse_messages(line);
    if (!messages.empty()) {
      context_->trace(false, trimmed(line));
    } else if (!trimmed(line).empty()) {
      context_->log(trimmed(line));
    }
    for (Incoming& message : messages) deliver(std::move(message));
  }

  void on_lost_response(Incoming response) override { deliver(std::move(response)); }

  void deliver(Incoming message) {
    if (inbox_ != nullptr) inbox_->on_message(std::move(message), 0);
  }

  /// The exit of a child is polled, since a grandchild may keep the pipes open, and SIGCHLD belongs
  /// to the program. An idle channel has no timer running.
  void watch_in(std::chrono::milliseconds delay) {
    const Clock::time_point due = Clock::now() + delay;
    if (is_watching_ && timer_.expiry() <= due) return;
    is_watching_ = true;
    timer_.expires_at(due);
    timer_.async_wait([this, self = shared_from_this()](error_code error) {
      if (error) return;
      const auto guard = context_->lock();
      is_watching_ = false;
      watch();
    });
  }

  /// For a moment after the child's end, it returns true and watches on.
  bool awaits_last_words() {
    if (!broke_at_) broke_at_ = Clock::now();
    if (Clock::now() >= *broke_at_ + 200ms) return false;
    watch_in(10ms);
    return true;
  }

  void watch() {
    if (inbox_ == nullptr) return shut_down();
    if (!child_->ending() && child_->output.is_open()) {
      if (inbox_->is_waiting()) watch_in(100ms);
      return;
    }
    // Its last reply, its last words and its status come in any order.
    const bool has_all = child_->ending() && !child_->output.is_open() && !child_->errors.is_open();
    if (awaits_last_words() && !has_all) return;
    const std::string what = lines_.is_endless() ? "wrote a line with no end"
                                                 : child_->ending().value_or("closed its output");
    inbox_->on_end(Error(ErrorKind::connection, "it " + what + last_words()));
  }

  void shut_down() {
    if (!receipt_) return;
    const Clock::time_point now = Clock::now();
    if (!child_->is_gone() && now >= next_step_at_) {
      next_step_at_ = after(now, context_->options->exit_timeout);
      ++steps_;
      steps_ == 1 ? child_->terminate() : child_->kill();
    }
    // A process that even SIGKILL does not end is given up.
    if (!child_->is_gone() && steps_ < 3) return watch_in(10ms);
    if (child_->errors.is_open() && awaits_last_words()) return;
    close_pipe(child_->input);
    close_pipe(child_->output);
    close_pipe(child_->errors);
    timer_.cancel();
    receipt_.reset();
  }

  std::shared_ptr<const Context> context_;
  std::shared_ptr<void> receipt_;
  Inbox* inbox_;  // Null once it is closed.
  std::unique_ptr<platform::Child> child_;
  asio::steady_timer timer_;
  bool is_watching_ = false;

  std::deque<Outgoing> queue_;
  std::string writing_;

  std::vector<char> output_buffer_ = std::vector<char>(65536);
  std::vector<char> error_buffer_ = std::vector<char>(4096);
  LineDecoder lines_;
  ErrorOutput errors_;

  std::optional<Clock::time_point> broke_at_;
  Clock::time_point next_step_at_;
  int steps_ = 0;
};

}  // namespace

OpenChannel stdio_opener(std::shared_ptr<const Context> context) {
  return [context = std::move(context)](Inbox& inbox, std::shared_ptr<void> receipt) {
    const auto channel = std::make_shared<StdioChannel>(context, inbox, std::move(receipt));
    channel->start();
    return channel;
  };
}

}  // namespace cochat::mcp
