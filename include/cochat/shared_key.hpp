#pragma once

#include <boost/asio/awaitable.hpp>
#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace cochat {

/// A bearer token that calls share until it is old or refused. Assign it to
/// `ClientConfig::api_key_provider`. It is a handle: its copies have the same token, in any number
/// of clients and threads.
class SharedKey {
 public:
  /// Gives a new token. Space around it is trimmed.
  using Fetch = std::function<boost::asio::awaitable<std::string>()>;

  /// Keeps each token of `fetch` for `lifetime`.
  explicit SharedKey(Fetch fetch, std::chrono::milliseconds lifetime = std::chrono::minutes(5));

  /// The token. If there is none, one caller fetches it, and those that wait meanwhile get its
  /// result or its exception. An empty token is an `Error` of kind `authentication`.
  /// @executor `fetch` runs in the coroutine of that one caller.
  /// @cancellation It reaches `fetch`, and the next caller then fetches.
  boost::asio::awaitable<std::string> operator()() const;

  /// Drops `token` if it is the current one. A client does so when a server answers it with a 401.
  void forget(std::string_view token) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// The output of a shell command, such as "gcloud auth print-access-token", kept for five minutes.
/// The command has the environment of this process, but no input and no terminal. It blocks no
/// thread, and is killed if its call is cancelled or times out. If it fails, the call ends with an
/// `Error` of kind `authentication`, and nothing is sent. It is in the component `cochat::process`.
SharedKey key_from_command(std::string command);

}  // namespace cochat
