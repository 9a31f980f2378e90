#include <cochat/answer.hpp>
#include <cochat/detail/answer_socket.hpp>
#include <cochat/error.hpp>
#include <exception>
#include <string_view>
#include <utility>

#include "async/single.hpp"
#include "base/errors.hpp"
#include "client/call_recorder.hpp"
#include "server/answer_response.hpp"
#include "server/answer_writer.hpp"
#include "server/chat_call.hpp"
#include "server/error_reply.hpp"

namespace cochat {

ServedRequest ServedRequest::from_json(Api api, const json::value& body) {
  Reservation uncounted;
  return server::read_served(api, json::value(body, json::storage_ptr()), uncounted);
}

async_generator<std::string> sse_frames(async_generator<ChatChunk> chunks, AnswerOptions options) {
  options.stream = true;
  const auto encoder = server::encoder_for(options);
  client::CallRecorder reporter(std::move(options.observer));
  const GeneratorControl self = co_await this_generator;
  self.on_cancel([&reporter] { reporter.cancel(); });
  for (bool is_last = false; !is_last;) {
    std::string frames;
    try {
      std::optional<ChatChunk> chunk = co_await chunks.next();
      is_last = !chunk;
      if (is_last) {
        encoder->finish(reporter.end().usage, frames);
      } else {
        reporter.see(*chunk);
        encoder->add(*chunk, frames);
      }
    } catch (...) {
      const Error error = Error::from(std::current_exception());
      is_last = true;
      reporter.fail(error);
      encoder->fail(server::for_caller(error), reporter.end().usage, frames);
    }
    for (std::string_view rest = frames; !rest.empty();) {
      std::string frame(rest.substr(0, rest.find("\n\n") + 2));
      rest.remove_prefix(frame.size());
      if (is_last && rest.empty()) reporter.report_end();
      co_yield std::move(frame);
    }
  }
}

asio::awaitable<AnswerResult> detail::write_answer(std::unique_ptr<AnswerSocket> socket,
                                                   Caller caller, async_generator<ChatChunk> chunks,
                                                   AnswerOptions options) {
  return async::in_series(server::write_answer(std::move(socket), caller, std::move(chunks),
                                               std::move(options), nullptr));
}

async_generator<ChatChunk> detail::failing_with(Error error) {
  throw with_detail(error, &ErrorDetails::is_local, false);  // The program has chosen to send it.
  co_return;
}

}  // namespace cochat
