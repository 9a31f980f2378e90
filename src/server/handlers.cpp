#include "server/handlers.hpp"

#include <algorithm>
#include <cochat/json.hpp>
#include <exception>
#include <stop_token>
#include <utility>

#include "base/headers.hpp"
#include "base/json_access.hpp"
#include "base/time.hpp"
#include "server/answer_writer.hpp"
#include "server/chat_call.hpp"
#include "server/dialects/embeddings.hpp"
#include "server/error_reply.hpp"
#include "server/hang_up_watch.hpp"
#include "values/embed_batches.hpp"
#include "values/request_weight.hpp"
#include "values/source.hpp"
#include "values/token_estimate.hpp"

namespace cochat::server {
namespace {

/// Counts an answer as open for as long as it lives.
class OpenStream {
 public:
  explicit OpenStream(const Service& service) : service_(&service) { ++service.open_streams; }
  OpenStream(const OpenStream&) = delete;
  OpenStream& operator=(const OpenStream&) = delete;
  ~OpenStream() { --service_->open_streams; }

 private:
  const Service* service_;
};

/// A router that goes round its routes again tells how each has failed.
Error last_failure_in(const Error& error, const std::string& upstream) {
  for (const auto& [route, failure] : error.details().routes) {
    if (route == upstream || route.starts_with(upstream + " (")) return failure;
  }
  return error;
}

/// With these, the backend's call fills the exchange's record, all but how the response ended. A
/// request stays charged unless the backend says what it holds instead.
CallOptions backend_options(Exchange& exchange) {
  CallOptions options;
  options.on_buffer = [memory = exchange.memory](std::size_t bytes) {
    memory->resize(bytes_per_call + bytes);
  };
  ServedCall& call = exchange.call;
  options.estimate_usage = true;
  options.observer.on_attempt = [&call, model = call.sent_model](const AttemptInfo& attempt) {
    call.sent_model = attempt.model.empty() ? model : attempt.model;
    call.end.upstream = attempt.upstream;
  };
  options.observer.on_retry = [&call](const RetryInfo& retry) {
    call.failed_attempts.emplace_back(call.end.upstream,
                                      last_failure_in(retry.error, call.end.upstream));
  };
  options.observer.on_end = [&exchange, &call](const CallEnd& end) {
    call.end = end;
    call.request_id = end.request_id;
    if (call.sent_model.empty()) call.sent_model = end.model;
    exchange.settle(0, Outcome::cancelled);
  };
  return options;
}

/// Awaits `start(options)`, a call with one result, and cancels it if the caller hangs up.
template <class Result, class Start>
asio::awaitable<Result> while_caller_waits(Exchange& exchange, Start start) {
  const std::stop_source gone;
  CallOptions options = backend_options(exchange);
  options.stop_token = gone.get_token();
  const std::unique_ptr<detail::AnswerSocket> socket = exchange.connection.answer_socket();
  const asio::any_io_executor executor = co_await asio::this_coro::executor;
  const auto watch =
      HangUpWatch::start(*socket, executor, [stop = gone]() mutable { stop.request_stop(); });
  try {
    Result result = co_await start(std::move(options));
    watch->stop();
    co_return result;
  } catch (...) {
    watch->stop();
    const Error error = Error::from(std::current_exception());
    if (error.kind() == ErrorKind::cancelled && !gone.stop_requested() &&
        exchange.connection.is_stopping()) {
      exchange.refuse_now(Error(error.kind(), "the server stopped before the answer was complete"));
    }
    throw Error(error);  // Not to be taken for the caller's socket.
  }
}

ServedRequest read_chat(Exchange& exchange) try {
  HttpRequest& request = exchange.request();
  ServedRequest served =
      read_chat_call(exchange.api, std::move(request.body), exchange.config(), *exchange.memory);
  const std::string_view header = wire::served_dialect(exchange.api).passed_header;
  if (!header.empty() && !request.betas.empty()) {
    set_header(served.chat.source.get()->headers, header, request.betas);
  }
  exchange.call.model = served.answer.model;
  exchange.call.sent_model = served.chat.model;
  if (exchange.holder != nullptr)
    exchange.holder->admit_call(served.answer.model, served.chat.extra);
  return served;
} catch (...) {
  throw Error::from(std::current_exception());  // Not to be taken for the caller's socket.
}

/// No coroutine, so that the request takes no room in a frame for the length of the answer.
asio::awaitable<AnswerResult> start_chat(Exchange& exchange) {
  ServedRequest served = read_chat(exchange);
  served.answer.headers = exchange.headers;
  served.answer.observer.on_first_output = [&exchange](const ChatChunk&) {
    exchange.call.first_token = Clock::now() - exchange.start;
  };
  return write_answer(
      exchange.connection.answer_socket(), exchange.caller(),
      exchange.offer->client.stream(std::move(served.chat), backend_options(exchange)),
      std::move(served.answer), exchange.service.budget);
}

/// What `read_chat()` is for chat, with the same charges.
wire::EmbedCall read_embed_call(Exchange& exchange) {
  const ServerConfig& config = exchange.config();
  const wire::JsonCharge charge(exchange.memory->account());
  const json::value body = parse_body(bytes_in(exchange.request().body), config.limits.json_depth);
  exchange.request().body = InputBuffer();
  exchange.memory->resize(bytes_per_call + weight_of(body) +
                          items_of(member(&body, "input")).size() * sizeof(std::string));
  wire::EmbedCall call = wire::decode_embed_call(body);
  exchange.call.model = call.request.model;
  if (exchange.holder != nullptr)
    exchange.holder->admit_call(call.request.model, call.request.extra);
  const auto mapped = config.model_map.find(call.request.model);
  if (mapped != config.model_map.end()) call.request.model = mapped->second;
  exchange.call.sent_model = call.request.model;
  return call;
}

Usage estimate_for(const EmbedRequest& request) {
  Usage usage;
  usage.prompt_tokens = usage.total_tokens = values::tokens_in(values::text_bytes(request));
  usage.is_estimated = true;
  return usage;
}

/// Leaves the exchange charged for the body alone.
std::string embeddings_body(Exchange& exchange, Embeddings&& taken, wire::VectorForm form) {
  Embeddings result = std::move(taken);
  if (!exchange.call.model.empty()) result.model = exchange.call.model;
  const std::size_t held = bytes_per_call + wire::max_encoded_size(result, form);
  const std::size_t dimensions = result.vectors.empty() ? 0 : result.vectors[0].size();
  exchange.memory->resize(held + values::weight_of_vectors(result.vectors.size(), dimensions));
  std::string body = wire::encode_embeddings(result, form);
  exchange.memory->resize(held);
  return body;
}

/// A list with the members of both OpenAI's and Anthropic's.
std::string encode_model_list(const std::vector<ModelInfo>& models) {
  json::array data;
  for (const ModelInfo& model : models) {
    const std::chrono::sys_seconds created{std::chrono::seconds(model.created)};
    data.push_back({{"id", model.id},
                    {"object", "model"},
                    {"created", model.created},
                    {"owned_by", model.owned_by},
                    {"type", "model"},
                    {"display_name", model.id},
                    {"created_at", format_date(created)}});
  }
  return to_json(
      json::value{{"object", "list"},
                  {"data", std::move(data)},
                  {"has_more", false},
                  {"first_id", models.empty() ? json::value() : json::value(models.front().id)},
                  {"last_id", models.empty() ? json::value() : json::value(models.back().id)}});
}

/// Once the server is destroyed, so may be what its callbacks refer to.
void refuse_if_stopping(bool is_stopping) {
  if (is_stopping) throw refusal(503, ErrorKind::server, "the server is stopping");
}

}  // namespace

asio::awaitable<void> answer_chat(Exchange& exchange) {
  asio::awaitable<AnswerResult> writing = start_chat(exchange);
  const OpenStream open(exchange.service);
  AnswerResult result = co_await std::move(writing);
  exchange.settle(result.status, result.end.outcome, std::move(result.end.error));
  if (!exchange.call.end.usage) exchange.call.end.usage = std::move(result.end.usage);
  exchange.call.chunks = result.chunks;
  exchange.keep_alive = result.keep_alive;
}

asio::awaitable<void> answer_count(Exchange& exchange) {
  ChatRequest request = read_chat(exchange).chat;
  const auto count = [&](CallOptions options) {
    return exchange.offer->client.count_tokens(std::move(request), std::move(options));
  };
  const std::int64_t tokens = co_await while_caller_waits<std::int64_t>(exchange, count);
  co_await exchange.reply(R"({"input_tokens":)" + std::to_string(tokens) + '}');
}

asio::awaitable<void> answer_embeddings(Exchange& exchange) {
  wire::EmbedCall call = read_embed_call(exchange);
  const Usage estimate = estimate_for(call.request);
  const auto embed = [&](CallOptions options) {
    return exchange.offer->client.embed(std::move(call.request), std::move(options));
  };
  Embeddings result = co_await while_caller_waits<Embeddings>(exchange, embed);
  if (std::optional<Usage>& usage = exchange.call.end.usage; !usage || usage->prompt_tokens <= 0)
    usage = estimate;
  co_await exchange.reply(embeddings_body(exchange, std::move(result), call.form));
}

asio::awaitable<void> answer_models(Exchange& exchange) {
  const auto list = [&](CallOptions options) {
    return exchange.offer->client.list_models(std::move(options));
  };
  std::vector<ModelInfo> models =
      co_await while_caller_waits<std::vector<ModelInfo>>(exchange, list);
  for (const auto& [asked, sent] : exchange.config().model_map) {
    if (std::ranges::count(models, asked, &ModelInfo::id) == 0) models.emplace_back(asked);
  }
  if (const KeyHolder* holder = exchange.holder)
    std::erase_if(models, [holder](const ModelInfo& model) { return !holder->may_use(model.id); });
  co_await exchange.reply(encode_model_list(models));
}

asio::awaitable<void> answer_health(Exchange& exchange) {
  return exchange.reply(R"({"status":"ok"})");
}

asio::awaitable<void> answer_ready(Exchange& exchange) {
  refuse_if_stopping(exchange.connection.is_stopping() || exchange.service.is_destroyed);
  if (const auto& is_ready = exchange.config().is_ready; is_ready && !is_ready()) {
    throw refusal(503, ErrorKind::server, "no upstream can take a call");
  }
  return answer_health(exchange);
}

asio::awaitable<void> answer_metrics(Exchange& exchange) {
  refuse_if_stopping(exchange.service.is_destroyed);
  if (exchange.holder != nullptr && !exchange.holder->is_operator())
    throw refusal(403, ErrorKind::permission, "only the operator's key may read the metrics");
  ServerLoad load;
  load.open_streams = exchange.service.open_streams;
  load.memory_bytes = exchange.service.budget->used();
  std::string text = exchange.config().metrics(load);
  exchange.headers.emplace_back("Content-Type", "text/plain; version=0.0.4; charset=utf-8");
  return exchange.reply(std::move(text));
}

}  // namespace cochat::server
