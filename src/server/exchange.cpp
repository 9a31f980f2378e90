#include "server/exchange.hpp"

#include <algorithm>
#include <cochat/json.hpp>
#include <exception>
#include <optional>
#include <string_view>
#include <utility>

#include "server/access.hpp"
#include "server/answer_writer.hpp"
#include "server/chat_call.hpp"
#include "server/error_reply.hpp"
#include "server/http_head.hpp"

namespace cochat::server {
namespace {

namespace asio = boost::asio;

constexpr std::string_view chat_route = "/v1/chat/completions";
constexpr std::string_view models_route = "/v1/models";
constexpr std::string_view health_route = "/health";
/// How long a connection over the limit may take to ask for its refusal.
constexpr std::chrono::milliseconds over_limit_time{1000};

/// The backend's models, and the names that are mapped to models.
std::string models_json(std::vector<ModelInfo> models, const ServerConfig& config) {
  for (const auto& [asked, sent] : config.model_map) {
    if (std::ranges::find(models, asked, &ModelInfo::id) == models.end())
      models.emplace_back(asked);
  }
  boost::json::array data;
  for (const ModelInfo& model : models) {
    data.push_back({{"id", model.id},
                    {"object", "model"},
                    {"created", model.created},
                    {"owned_by", model.owned_by}});
  }
  return to_json(boost::json::value{{"object", "list"}, {"data", std::move(data)}});
}

}  // namespace

/// One request and its response.
class Exchange {
 public:
  Exchange(Connection& connection, const Client& client, const Service& service, bool is_over_limit)
      : connection_(&connection),
        client_(&client),
        service_(&service),
        is_over_limit_(is_over_limit),
        parser_(config().limits),
        memory_(service.budget) {
    call_.peer = connection.peer();
    call_.end.outcome = Outcome::cancelled;
  }

  /// Returns whether the connection can take another request.
  asio::awaitable<bool> run() {
    std::optional<Error> refused;
    try {
      co_await answer();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::cancelled) refused = error;
    } catch (const boost::system::system_error&) {
      // The caller has gone, or the server has stopped.
    } catch (const std::exception&) {
      refused = Error::from(std::current_exception());
    }
    if (!refused) {
      report();
      co_return keep_alive_;
    }
    call_.status = status_of(*refused);
    call_.end.outcome = Outcome::failed;
    call_.end.error = refused;
    memory_.release();
    std::string().swap(request().body);
    report();
    Headers allow;
    if (call_.status == 405) allow.emplace_back("Allow", allowed_method());
    co_await send(error_response(*refused, caller(), allow));
    if (!parser_.is_done()) co_await connection_->linger();
    co_return keep_alive_;
  }

 private:
  const ServerConfig& config() const { return service_->config; }
  HttpRequest& request() { return parser_.request(); }
  std::string_view allowed_method() const { return call_.route == chat_route ? "POST" : "GET"; }

  Caller caller() {
    return {request().version, request().keep_alive && parser_.is_done() && !is_over_limit_ &&
                                   !connection_->is_stopping()};
  }

  asio::awaitable<void> answer() {
    const Clock::time_point deadline =
        deadline_after(start_, is_over_limit_ ? over_limit_time : config().limits.request_time);
    co_await connection_->read(parser_, Connection::Part::head, deadline, memory_);
    admit();
    if (request().expects_continue && request().version >= 11 && !parser_.is_done()) {
      co_await connection_->write("HTTP/1.1 100 Continue\r\n\r\n", config().times.stall);
    }
    co_await connection_->read(parser_, Connection::Part::body, deadline, memory_);
    if (call_.route == chat_route) co_return co_await answer_chat();
    std::string body = R"({"status":"ok"})";
    if (call_.route == models_route) body = co_await list_models();
    co_await send(json_head(200, body.size(), caller(), Headers()) + body);
    call_.status = 200;
    call_.end.outcome = Outcome::finished;
  }

  /// Finds the route, or throws a refusal, from the head alone.
  void admit() {
    for (const std::string_view route : {chat_route, models_route, health_route}) {
      if (request().path == route) call_.route = route;
    }
    if (is_over_limit_) {
      throw overloaded("the server is at its limit of " +
                       std::to_string(config().limits.connections) + " connections");
    }
    if (config().key.empty()) {
      require_local(request());
    } else if (call_.route != health_route) {
      require_key(request(), config().key);
    }
    if (call_.route.empty()) {
      throw refusal(404, ErrorKind::not_found,
                    "no such route; there are POST /v1/chat/completions, GET /v1/models and "
                    "GET /health");
    }
    if ((request().method == "HEAD" ? "GET" : request().method) != allowed_method()) {
      throw refusal(405, ErrorKind::invalid_request,
                    call_.route + " takes only " + std::string(allowed_method()));
    }
  }

  asio::awaitable<std::string> list_models() {
    try {
      std::vector<ModelInfo> models = co_await client_->list_models();
      co_return models_json(std::move(models), config());
    } catch (const std::exception&) {
      throw Error::from(std::current_exception());  // Not to be taken for the caller's socket.
    }
  }

  asio::awaitable<void> answer_chat() {
    asio::awaitable<AnswerResult> writing = start_chat();
    AnswerResult result = co_await std::move(writing);
    call_.status = result.status;
    call_.end = std::move(result.end);
    keep_alive_ = result.keep_alive;
  }

  asio::awaitable<AnswerResult> start_chat() {
    ChatCall chat = read_chat_call(std::move(request().body), config(), memory_);
    call_.model = chat.answer.model;
    call_.sent_model = chat.request.model;
    chat.answer.observer.on_first_output = [this](const ChatChunk& chunk) {
      call_.first_token = Clock::now() - start_;
      if (call_.sent_model.empty()) call_.sent_model = chunk.model();
    };
    CallOptions options;
    options.observer.on_response = [this](const ResponseInfo& response) {
      call_.request_id = response.request_id;
    };
    // Doubled, since a growing string has that much room. The backend may outlive this exchange.
    options.on_buffer = [memory = std::make_shared<Reservation>(service_->budget)](
                            std::size_t bytes) { memory->resize(2 * bytes); };
    return write_answer(connection_->outlet(), caller(),
                        client_->stream(std::move(chat.request), std::move(options)),
                        std::move(chat.answer), service_->budget);
  }

  asio::awaitable<void> send(std::string response) {
    const bool keep_alive = caller().keep_alive;
    if (request().method == "HEAD") response.resize(response.find("\r\n\r\n") + 4);
    co_await connection_->write(std::move(response), config().times.stall);
    keep_alive_ = keep_alive;
  }

  void report() {
    if (!config().on_call || service_->is_destroyed) return;
    if (call_.route == health_route && call_.status == 200) return;
    call_.duration = Clock::now() - start_;
    config().on_call(call_);
  }

  Connection* connection_;
  const Client* client_;
  const Service* service_;
  bool is_over_limit_;
  bool keep_alive_ = false;
  Clock::time_point start_ = Clock::now();
  RequestParser parser_;
  Reservation memory_;
  ServedCall call_;
};

asio::awaitable<void> serve(Connection& connection, const Client& client, const Service& service,
                            bool is_over_limit) {
  const ServerLimits& limits = service.config.limits;
  std::chrono::milliseconds patience = is_over_limit ? over_limit_time : limits.request_time;
  for (bool keep_alive = true; keep_alive; patience = limits.idle_time) {
    const bool has_request = co_await connection.wait_for_request(patience);
    if (!has_request) break;
    Exchange exchange(connection, client, service, is_over_limit);
    keep_alive = co_await exchange.run();
  }
}

}  // namespace cochat::server
