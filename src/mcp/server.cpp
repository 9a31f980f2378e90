#include "mcp/server.hpp"

#include <cochat/text.hpp>

#include "base/errors.hpp"
#include "base/json_access.hpp"
#include "mcp/forms.hpp"
#include "mcp/handshake.hpp"
#include "mcp/protocol/result.hpp"

namespace cochat::mcp {
namespace {

Error unsent(const Error& error) { return with_detail(error, &ErrorDetails::was_sent, false); }

/// A request may have run unless its channel says that it never arrived.
bool may_have_run(const Error& error) {
  return error.details().is_local || error.details().was_sent.value_or(true);
}

Error closed_error() { return unsent(Error(ErrorKind::connection, "it has been closed")); }

}  // namespace

Server::Server(std::shared_ptr<const Context> context)
    : context_(std::move(context)),
      open_channel_(context_->config.url.empty() ? stdio_opener(context_) : http_opener(context_)),
      receipt_(closed_.get(), [closed = closed_](void*) { closed->open(); }) {}

void Server::close() {
  const auto guard = context_->lock();
  for (const std::weak_ptr<Session>& each : std::exchange(sessions_, {})) {
    if (const std::shared_ptr<Session> session = each.lock()) session->close(closed_error());
  }
  receipt_.reset();
}

std::shared_ptr<Session> Server::open_session() {
  const auto guard = context_->lock();
  if (session_ && !session_->is_open()) session_.reset();
  return session_;
}

std::shared_ptr<Session> Server::make_session() {
  const auto guard = context_->lock();
  if (!receipt_) throw closed_error();
  auto session = std::make_shared<Session>(context_, open_channel_, receipt_);
  std::erase_if(sessions_, [](const auto& each) { return each.expired(); });
  sessions_.push_back(session);
  return session;
}

asio::awaitable<std::shared_ptr<Session>> Server::start(Clock::time_point deadline) {
  const Clock::time_point asked_at = Clock::now();
  const async::Semaphore::Permit permit = co_await starting_->acquire();
  if (std::shared_ptr<Session> started = open_session()) co_return started;
  // The calls that have waited for one start share its failure.
  if (failed_start_ && failed_at_ >= asked_at) throw Error(*failed_start_);
  for (bool probes = probes_;; probes = false) {
    const std::shared_ptr<Session> session = make_session();
    try {
      co_await shake_hands(*session, *context_->options, probes, deadline);
      probes_ = session->era() == Session::Era::modern;
      const auto guard = context_->lock();
      co_return session_ = session;
    } catch (const Error& error) {
      // Some servers exit at a method that they do not know.
      if (probes && context_->config.url.empty() && !session->is_open()) continue;
      failed_at_ = Clock::now();
      throw Error(failed_start_.emplace(unsent(error)));
    }
  }
}

/// A request is sent once more if it found its session gone, and so cannot have run.
asio::awaitable<Incoming> Server::ask(const Request& request, Clock::time_point deadline,
                                      const ToolContext* call) {
  for (int tries = 1;; ++tries) {
    std::shared_ptr<Session> session = open_session();
    if (!session) {
      const std::shared_ptr<void> pause = call != nullptr ? call->pause_timeouts() : nullptr;
      session =
          co_await start(std::min(deadline, after(Clock::now(), context_->options->start_timeout)));
    }
    if (call == nullptr) {
      session->subscribe();
      // The list that is about to be read has every change so far.
      if (request.params.empty()) session->take_change();
    }
    try {
      co_return co_await session->ask(request, deadline, call);
    } catch (const Error& error) {
      if (tries == 2 || may_have_run(error) || session->is_open()) throw;
    }
  }
}

bool Server::is_list_due() {
  if (!tools_) return true;
  // A server that has gone keeps its tools, and the next call starts it again.
  const std::shared_ptr<Session> session = open_session();
  if (!session) return false;
  const Clock::time_point now = Clock::now();
  if (session->take_change()) stale_at_ = now;
  return stale_at_ == end_of_time ? now >= expires_at_ && session->needs_polling()
                                  : now >= stale_at_;
}

asio::awaitable<void> Server::read_list() {
  const Options& options = *context_->options;
  const Clock::time_point deadline =
      after(Clock::now(), tools_ ? options.idle_timeout : options.start_timeout);
  ToolList list(name(), options.max_pages, options.message_bytes, !context_->config.url.empty());
  Request request("tools/list");
  try {
    while (true) {
      Incoming page = co_await ask(request, deadline, nullptr);
      const std::optional<std::string> cursor = list.add_page(std::move(page));
      if (!cursor) break;
      request.params["cursor"] = *cursor;
    }
  } catch (const Error& error) {
    if (code_of(error) != method_not_found) throw;
    list.warnings.insert("it has no tools");
  }
  tools_ = list.take(tools_.value_or(ListedTools()));
  stale_at_ = end_of_time;
  expires_at_ = after(Clock::now(), list.time_to_live);
  const auto guard = context_->lock();
  for (const std::string& warning : list.warnings) {
    if (!warnings_.contains(warning)) context_->warn(warning);
  }
  warnings_ = std::move(list.warnings);
}

asio::awaitable<ListedTools> Server::list() {
  const async::Semaphore::Permit permit = co_await listing_->acquire();
  try {
    if (is_list_due()) co_await read_list();
  } catch (const Error& error) {
    if (!tools_ && !context_->config.is_optional) throw context_->explain(error);
    const auto guard = context_->lock();
    if (receipt_)
      context_->warn(
          std::string(tools_ ? "its tools stay as they were, since " : "it is left out, since ") +
          error.what());
    // A server that hangs must not hold up every round.
    stale_at_ = Clock::now() + std::chrono::seconds(error.kind() == ErrorKind::timeout ? 300 : 10);
    if (!tools_) {
      tools_.emplace();
      close();
    }
  }
  co_return *tools_;
}

/// The members with which a call is sent again after an `input_required` result.
asio::awaitable<json::object> Server::input_for(json::object result, const ToolContext& call) {
  json::object input;
  if (const json::value* state = member(result, "requestState")) input["requestState"] = *state;
  const std::shared_ptr<void> pause = call.pause_timeouts();
  for (json::key_value_pair& each : object_in(result["inputRequests"])) {
    json::object& request = object_in(each.value());
    json::object params = std::move(object_in(request["params"]));
    const std::string_view method = text_of(member(request, "method"));
    if (!is_fillable(*context_, method, params))
      throw unsent(
          request_error("it needs input that nobody here can give (" + excerpt(method) + ')'));
    json::object answer = co_await fill_in_form(*context_, std::move(params));
    object_in(input["inputResponses"])[each.key()] = std::move(answer);
  }
  co_return input;
}

asio::awaitable<Message> Server::call(const ListedTool& tool, const json::object& arguments,
                                      const ToolContext& call) try {
  const std::string written = arguments.empty() ? "{}" : decode_text(call.arguments);
  Request request("tools/call");
  request.tool = tool.name;
  request.arguments = written;
  request.mirrored = tool.headers.of(arguments);
  const int max_rounds = context_->options->max_input_rounds;
  for (int round = 0;; ++round) {
    Incoming reply = co_await ask(request, end_of_time, &call);
    const std::string_view type = text_of(member(reply.body, "resultType"));
    if (type.empty() || type == "complete") {
      Message output = output_of(reply.body);
      if (output.is_error) throw ToolError(output.content);
      co_return output;
    }
    if (type != "input_required")
      throw reply_error("its result is of the unknown type \"" + excerpt(type) + '"');
    if (round == max_rounds)
      throw limit_error("asking for more input", "max_input_rounds", max_rounds);
    request.params = co_await input_for(std::move(reply.body), call);
  }
} catch (const Error& error) {
  if (error.details().is_local) throw;
  const bool is_in_doubt = may_have_run(error) && !code_of(error);
  throw ToolError(context_->explain(error).what() +
                  std::string(is_in_doubt ? " (the call may have taken effect)" : ""));
}

}  // namespace cochat::mcp
