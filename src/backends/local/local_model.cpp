#include "backends/local/local_model.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <cochat/json.hpp>
#include <exception>
#include <optional>
#include <set>
#include <utility>

#include "async/wait_queue.hpp"
#include "base/errors.hpp"
#include "base/json_access.hpp"
#include "base/text.hpp"
#include "wire/chat/dialect.hpp"
#include "wire/request/settings.hpp"

namespace cochat::backends {
namespace {

/// Why `declaration` cannot be used, or empty.
std::string flaw_in(const PredictorDeclaration& declaration) {
  std::set<std::string> taken;
  std::set<std::string> own;
  for (const auto& [request_name, own_name] : declaration.parameters) {
    if (request_name.empty() || own_name.empty()) return "a parameter has no name";
    if (request_name == "stream" || request_name == "stream_options") {
      return '"' + request_name + "\" is for the call to decide, and is in no request";
    }
    if (!taken.insert(request_name).second) return "it takes \"" + request_name + "\" twice";
    if (!own.insert(own_name).second) return "two parameters are called \"" + own_name + '"';
  }
  return taken.contains("messages") ? "" : "it does not take \"messages\"";
}

Device device_hint(const json::object& body) {
  const json::value* hint = body.if_contains("device");
  if (hint == nullptr || hint->is_null() || *hint == "auto") return Device::automatic;
  if (*hint == "cpu") return Device::cpu;
  if (*hint == "gpu") return Device::gpu;
  throw request_error(R"(device must be "auto", "cpu" or "gpu", not )" + to_json(*hint));
}

/// Whether the answer is the same if the predictor never sees this member.
bool is_dispensable(std::string_view name, const json::value& value, const ChatRequest& request) {
  if (is_one_of(name, {"model", "device", "stream_options", "user", "metadata", "store",
                       "service_tier", "safety_identifier", "prompt_cache_key", "cache_control"}))
    return true;
  if (is_one_of(name, {"tools", "tool_choice", "parallel_tool_calls"})) {
    return request.tool_choice == ToolChoice::none ||
           (request.tools.empty() && !request.extra.contains("tools")) ||
           (name == "tool_choice" && request.tool_choice == ToolChoice::automatic) ||
           (name == "parallel_tool_calls" && value == true);
  }
  if (name == "stop")
    return !request.stop.empty() ? request.n.value_or(1) == 1
                                 : wire::is_off(value);  // The backend applies it.

  if (name == "response_format") return request.response_format == ResponseFormat::text;
  if (is_one_of(name, {"n", "top_p"})) return number_of(&value) == 1;
  if (is_one_of(name, {"presence_penalty", "frequency_penalty", "top_logprobs"}))
    return number_of(&value) == 0;
  return value.is_null() || wire::is_off(value);
}

}  // namespace

bool LoadedPredictor::takes(std::string_view name) const {
  return std::ranges::count(declaration.parameters, name, &PredictorParameter::request_name) > 0;
}

PredictorInput LoadedPredictor::input_for(const ChatRequest& request) const {
  json::object body = wire::chat::request_members(request);
  // The token limit has two names, and a predictor declares one.
  for (const auto& [name, other] : {std::pair{"max_tokens", "max_completion_tokens"},
                                    {"max_completion_tokens", "max_tokens"}}) {
    if (takes(name) && request.max_tokens && !takes(other) && body.erase(other) > 0)
      body[name] = *request.max_tokens;
  }
  for (const auto& [name, value] : body) {
    if (takes(name) || is_dispensable(name, value, request)) continue;
    throw param_error(excerpt(name), "the model \"" + request.model + "\" does not take \"" +
                                         excerpt(name) +
                                         "\": leave it out, or declare it in the predictor");
  }
  PredictorInput input;
  input.device = device_hint(body);
  for (const auto& [request_name, own_name] : declaration.parameters) {
    json::value* value = body.if_contains(request_name);
    if (value != nullptr && !value->is_null()) input.arguments[own_name] = std::move(*value);
  }
  return input;
}

/// One try to load the model, and its result.
struct LocalModel::Loading {
  async::Latch done;
  std::optional<LoadedPredictor> predictor;
  std::optional<Error> failure;
};

asio::awaitable<const LoadedPredictor*> LocalModel::loaded() {
  const asio::any_io_executor executor = co_await asio::this_coro::executor;
  std::unique_lock lock(mutex_);
  const bool is_first = !loading_;
  if (is_first) loading_ = std::make_shared<Loading>();
  const std::shared_ptr<Loading> loading = loading_;
  lock.unlock();
  if (is_first) asio::co_spawn(executor, load(shared_from_this(), loading), asio::detached);
  co_await loading->done.wait();
  if (loading->failure) throw Error(*loading->failure);
  co_return &*loading->predictor;
}

asio::awaitable<void> LocalModel::load(std::shared_ptr<LocalModel> self,
                                       std::shared_ptr<Loading> loading) {
  const std::string subject = "the model \"" + self->name_ + "\" ";
  try {
    std::unique_ptr<Predictor> predictor = co_await self->load_();
    if (!predictor) throw Error(ErrorKind::server, "its loader gave no predictor");
    PredictorDeclaration declaration = predictor->declare();
    if (const std::string flaw = flaw_in(declaration); !flaw.empty()) {
      ErrorDetails details;
      details.retryable = false;
      loading->failure.emplace(ErrorKind::server, subject + "has an unusable declaration: " + flaw,
                               details);
    } else {
      loading->predictor.emplace(std::move(predictor), std::move(declaration));
    }
  } catch (...) {
    const Error cause = Error::from(std::current_exception());
    loading->failure.emplace(cause.kind(), subject + "could not be loaded: " + cause.what(),
                             cause.details());
    const std::lock_guard lock(self->mutex_);
    self->loading_ = nullptr;
  }
  loading->done.open();
}

}  // namespace cochat::backends
