#pragma once

#include <cochat/client.hpp>
#include <utility>

struct cochat::detail::ClientAccess {
  /// `client` with a `Wrapper` around its backend. Its observer and its total timeout then cover
  /// what the wrapper does too.
  template <class Wrapper, class... Config>
  static Client wrap(Client client, Config... config) {
    client.backend_ = std::make_shared<Wrapper>(client.backend(), std::move(config)...);
    return client;
  }

  /// Both are empty unless it is an HTTP client.
  static const std::string& address_of(const Client& client) { return client.address_; }
  static const std::string& model_of(const Client& client) { return client.model_; }
  static auto total_timeout_of(const Client& client) { return client.total_timeout_; }

  static int max_retries_of(const Client& client) { return client.max_retries_; }
  /// Null unless it is an HTTP client.
  static const auto& secrets_of(const Client& client) { return client.secrets_; }

  /// Makes a loop or a budget treat `client` as it would one with these settings.
  static void imitate(Client& client, std::string model, int max_retries) {
    client.model_ = std::move(model);
    client.max_retries_ = max_retries;
  }

  /// Null if the client has an observer, which must hear of each call.
  static Backend* unobserved_backend_of(const Client& client) {
    return client.observer_ ? nullptr : client.backend().get();
  }
};
