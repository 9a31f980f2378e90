#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <boost/json/value.hpp>
#include <cochat/backend.hpp>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace cochat {

/// Where a caller would like a model to run. A predictor may ignore it.
enum class Device {
  automatic,  ///< The predictor chooses.
  cpu,        ///< The processor.
  gpu,        ///< A graphics card.
};

/// What the usage in a predictor's chunks means.
enum class UsageCounts {
  running_total,  ///< Each report covers the whole call so far.
  per_chunk,      ///< Each report covers its own chunk, and the backend sums them.
};

/// A member of the request that a predictor takes.
struct PredictorParameter {
  /// Makes a parameter that the predictor knows by the request's own name.
  PredictorParameter(const char* name) : request_name(name), own_name(name) {}
  /// Makes a parameter that the predictor knows by another name.
  PredictorParameter(std::string request_name, std::string own_name)
      : request_name(std::move(request_name)), own_name(std::move(own_name)) {}

  std::string request_name;  ///< As in the JSON of a request: "max_tokens", or one of its `extra`.
  std::string own_name;      ///< Its key in `PredictorInput::arguments`.
};

/// What a predictor takes and gives.
struct PredictorDeclaration {
  /// A predictor that takes these parameters. A request that sets another is refused by name,
  /// unless that has no effect. The backend can apply "stop" itself.
  explicit PredictorDeclaration(std::vector<PredictorParameter> parameters,
                                UsageCounts usage = UsageCounts::running_total)
      : parameters(std::move(parameters)), usage(usage) {}

  /// The parameters, which must include "messages". No name may be empty, and no two parameters may
  /// have the same `request_name` or the same `own_name`.
  std::vector<PredictorParameter> parameters;
  UsageCounts usage;  ///< What its usage means.
};

/// All that a predictor learns of one call.
struct PredictorInput {
  PredictorInput() = default;

  /// The declared parameters that the request sets, as JSON, under the predictor's own names.
  boost::json::object arguments;
  /// From the request's `extra["device"]`: "auto", "cpu" or "gpu".
  Device device = Device::automatic;
  /// A stop is requested when nobody waits for the answer any more.
  std::stop_token stop_token;
};

/// A predictor's output. A call has one or more chunks, or else exactly one completion.
using Prediction = std::variant<ChatChunk, ChatCompletion>;

/// A model that never blocks, and runs on the caller's executor. One object serves all calls.
class Predictor {
 public:
  virtual ~Predictor() = default;

  /// Says what it takes and gives. It is called once, after loading.
  virtual PredictorDeclaration declare() const = 0;
  /// Answers one call.
  /// @runs_when_pulled
  virtual async_generator<Prediction> predict(PredictorInput input) = 0;
};

/// A model that blocks its thread. One object serves all calls, as many at once as its executor
/// runs: a strand, or a pool of one thread, makes them take turns.
class BlockingPredictor {
 public:
  /// Hands one output to the consumer, and blocks while the one before has not been taken. It
  /// returns false if the call was cancelled, and the predictor should then return.
  using Emit = std::function<bool(Prediction)>;

  virtual ~BlockingPredictor() = default;

  /// Says what it takes and gives. It is called once, after loading.
  virtual PredictorDeclaration declare() const = 0;
  /// Answers one call. A cancelled call ends for the consumer at once, while this may still run.
  virtual void predict(const PredictorInput& input, const Emit& emit) = 0;
};

/// Serves models that run inside the program: add them, then make a `Client` of it.
///
/// A model is loaded by its first call, once, while other calls wait. If loading throws, those
/// calls fail and the next one tries again. An unknown model is an `Error` of kind `not_found`.
/// An unusable declaration, or an exception that is no `Error`, is one of kind `server`, and
/// output that breaks the rule of `Prediction` is `malformed`. A request that names no model gets
/// the only one. Of a call's timeouts, `first_token`, `idle` and `total` apply if they are set.
class LocalBackend : public Backend {
 public:
  /// Makes a predictor, on the executor of the first call.
  using Loader = std::function<boost::asio::awaitable<std::unique_ptr<Predictor>>()>;
  /// Makes a blocking predictor, on its executor.
  using BlockingLoader = std::function<std::unique_ptr<BlockingPredictor>()>;

  /// A backend with no model.
  LocalBackend();
  /// Lets go of the models.
  ~LocalBackend() override;

  /// Adds a model, from any thread. Throws an `Error` of kind `invalid_request` if the name is
  /// empty or taken.
  void add(std::string model, Loader load);
  /// Adds a model that loads and predicts on `executor`, such as an `asio::thread_pool`'s. Its
  /// context must outlive the backend, and must not be the one that the calls are made on.
  void add(std::string model, boost::asio::any_io_executor executor, BlockingLoader load);

  /// The predictor's output as chunks, with an id, the model, a finish reason for each choice
  /// (if it gave none, `length` at the token limit, and else `tool_calls` or `stop`) and usage as a
  /// running total.
  /// @executor It runs on the executor of the first pull, and so does a `Predictor`. A
  /// `BlockingPredictor` runs on the executor that it was added with.
  /// @cancellation Terminal cancellation of a pull ends it, and so does cancelling or destroying
  /// the generator. A `BlockingPredictor` is asked to stop, but is not waited for.
  async_generator<ChatChunk> stream(ChatRequest request, CallOptions options) override;
  /// The models that were added, by name. None is loaded for this.
  /// @executor It runs on the executor of the coroutine that awaits it.
  /// @cancellation It never waits, so there is nothing to cancel.
  boost::asio::awaitable<std::vector<ModelInfo>> list_models(CallOptions options) override;

 private:
  class Models;
  std::unique_ptr<Models> models_;
};

}  // namespace cochat
