#include <cochat/answer.hpp>
#include <cochat/detail/outlet.hpp>
#include <cochat/error.hpp>
#include <exception>
#include <string_view>
#include <utility>

#include "server/answer_writer.hpp"
#include "server/frame_encoder.hpp"
#include "server/reporter.hpp"

namespace cochat {
namespace {

/// The member `name` of `object`, or null if it is absent or null. Throws if it is of another kind.
const boost::json::value* member_of_kind(const boost::json::object& object, std::string_view name,
                                         boost::json::kind kind, std::string_view kind_name) {
  const boost::json::value* value = object.if_contains(name);
  if (value == nullptr || value->is_null()) return nullptr;
  if (value->kind() == kind) return value;
  ErrorDetails details;
  details.param = name;
  throw Error(ErrorKind::invalid_request,
              '"' + details.param + "\" must be " + std::string(kind_name), details);
}

bool is_true(const boost::json::object& object, std::string_view name) {
  const auto* flag = member_of_kind(object, name, boost::json::kind::bool_, "true or false");
  return flag != nullptr && flag->get_bool();
}

}  // namespace

AnswerOptions AnswerOptions::from_request(const boost::json::value& body) {
  using boost::json::kind;
  if (!body.is_object()) throw Error(ErrorKind::invalid_request, "a request must be a JSON object");
  const boost::json::object& members = body.get_object();
  AnswerOptions options;
  options.stream = is_true(members, "stream");
  if (const auto* model = member_of_kind(members, "model", kind::string, "a string")) {
    options.model = std::string_view(model->get_string());
  }
  if (const auto* more = member_of_kind(members, "stream_options", kind::object, "an object")) {
    options.include_usage = is_true(more->get_object(), "include_usage");
  }
  return options;
}

async_generator<std::string> sse_frames(async_generator<ChatChunk> chunks, AnswerOptions options) {
  server::FrameEncoder encoder(options);
  server::Reporter reporter(std::move(options.observer));
  detail::GeneratorState* const self = co_await detail::this_generator;
  self->on_cancel(detail::UniqueCallback([&reporter] {
    reporter.abandon();
    reporter.report_end();
  }));
  for (bool is_last = false; !is_last;) {
    std::string frames;
    try {
      std::optional<ChatChunk> chunk = co_await chunks.next();
      is_last = !chunk;
      if (is_last) {
        encoder.finish(reporter.end().usage, frames);
      } else {
        reporter.see(*chunk);
        encoder.add(*chunk, frames);
      }
    } catch (...) {
      const Error error = Error::from(std::current_exception());
      is_last = true;
      reporter.fail(error);
      encoder.fail(error, reporter.end().usage, frames);
    }
    for (std::string_view rest = frames; !rest.empty();) {
      std::string frame(rest.substr(0, rest.find("\n\n") + 2));
      rest.remove_prefix(frame.size());
      if (is_last && rest.empty()) reporter.report_end();
      co_yield std::move(frame);
    }
  }
}

boost::asio::awaitable<AnswerResult> detail::write_answer(std::unique_ptr<Outlet> outlet,
                                                          Caller caller,
                                                          async_generator<ChatChunk> chunks,
                                                          AnswerOptions options) {
  return server::write_answer(std::move(outlet), caller, std::move(chunks), std::move(options),
                              nullptr);
}

async_generator<ChatChunk> detail::failing_with(Error error) {
  throw Error(std::move(error));
  co_return;
}

}  // namespace cochat
