#include <array>
#include <cochat/error.hpp>
#include <cochat/shared_key.hpp>

#include "async/wait_for.hpp"
#include "base/errors.hpp"
#include "base/redaction.hpp"
#include "base/text.hpp"
#include "process/start.hpp"

namespace cochat {
namespace {

constexpr std::size_t max_output_size = 65536;

/// Appends what `pipe` has now, until `text` is too long.
void take_available(asio::readable_pipe& pipe, std::string& text) {
  std::array<char, 4096> buffer{};
  for (boost::system::error_code error;
       !error && text.size() <= max_output_size && platform::has_bytes(pipe);)
    text.append(buffer.data(), pipe.read_some(asio::buffer(buffer), error));
}

std::string shown(std::string_view complaint, std::string_view output) {
  return excerpt(redact_secret(trimmed(complaint), trimmed(output)), 500);
}

/// The command is not quoted, since it may hold the token.
Error command_failure(const std::string& cause, const std::string& complaint = "") {
  return {ErrorKind::authentication,
          "the key command " + cause + (complaint.empty() ? "" : ": ") + complaint};
}

/// It polls, since what the command leaves running may keep its pipes open.
asio::awaitable<std::string> run_key_command(std::string line) {
  const asio::any_io_executor executor = co_await asio::this_coro::executor;
  const std::unique_ptr<platform::Child> child =
      process::start(executor, platform::in_shell(std::move(line)));
  child->input.close();
  std::string output;
  std::string complaint;
  for (bool has_ended = false; !has_ended;) {
    try {
      co_await async::wait_for(std::chrono::milliseconds(5));
    } catch (...) {  // If the cause is a timeout, the call's error quotes this.
      throw with_detail(Error::from(std::current_exception()), &ErrorDetails::body,
                        shown(complaint, output));
    }
    has_ended = child->ending().has_value();
    take_available(child->output, output);
    take_available(child->errors, complaint);
    if (std::max(output.size(), complaint.size()) > max_output_size)
      throw command_failure("printed over 64 KiB");
  }
  if (child->has_failed())
    throw command_failure(child->ending().value_or(""), shown(complaint, output));
  const std::string_view token = trimmed(without_byte_order_mark(output));
  if (token.empty()) throw command_failure("printed nothing", shown(complaint, output));
  if (token.find_first_of(" \t\r\n\"") != token.npos)
    throw command_failure("printed more than a token, which has one line and no spaces or quotes");
  co_return std::string(token);
}

}  // namespace

SharedKey key_from_command(std::string command) {
  return SharedKey([line = std::move(command)] { return run_key_command(line); });
}

}  // namespace cochat
