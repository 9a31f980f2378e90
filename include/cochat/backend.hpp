#pragma once

#include <cochat/async_generator.hpp>
#include <cochat/chunk.hpp>
#include <cochat/completion.hpp>
#include <cochat/options.hpp>
#include <cochat/request.hpp>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace cochat {

/// A model that a backend offers.
struct ModelInfo {
  ModelInfo() = default;
  explicit ModelInfo(std::string id) : id(std::move(id)) {}

  std::string id;            ///< What a request names it by.
  std::string owned_by;      ///< Who provides it, or empty.
  std::int64_t created = 0;  ///< Seconds since 1970, or 0.

  bool operator==(const ModelInfo&) const = default;
};

/// A source of answers. Derive from it, and use it through a `Client`, which keeps it alive
/// during each call, watches the stop token, and tells observers of output, usage and the end.
/// A backend reports only `on_response` and `on_retry`, if it has such things. If the client is
/// shared between threads, so is the backend. Failures are thrown as `Error`.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  /// Streams an answer. It must do nothing before the first pull, and end normally only when the
  /// answer is complete.
  virtual async_generator<ChatChunk> stream(ChatRequest request, CallOptions options) = 0;
  /// Gives a whole answer. By default it collects `stream()`.
  virtual boost::asio::awaitable<ChatCompletion> complete(ChatRequest request, CallOptions options);
  /// Lists the models. By default there are none.
  virtual boost::asio::awaitable<std::vector<ModelInfo>> list_models(CallOptions options);
  /// Gets ready for this many calls at once. By default it does nothing.
  virtual boost::asio::awaitable<void> warm_up(std::size_t calls);
};

}  // namespace cochat
