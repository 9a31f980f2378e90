#pragma once

#include <cochat/backend.hpp>
#include <cochat/client.hpp>
#include <utility>
#include <vector>

struct cochat::detail::ClientAccess {
  /// `client` with a `Guard` in front of its backend. Its observer and its total timeout then cover
  /// what the guard does too.
  template <class Guard, class Config>
  static Client wrap(Client client, Config config) {
    client.backend_ = std::make_shared<Guard>(client.backend(), std::move(config));
    return client;
  }

  /// Both are empty unless it is an HTTP client.
  static const std::string& address_of(const Client& client) { return client.address_; }
  static const std::string& model_of(const Client& client) { return client.model_; }
  static auto total_timeout_of(const Client& client) { return client.total_timeout_; }

  /// Null if the client has an observer, which must hear of each call.
  static Backend* unobserved_backend_of(const Client& client) {
    return client.observer_ ? nullptr : client.backend().get();
  }
};

namespace cochat::policy {

/// The base of a backend that guards the chat and embedding calls of another, and passes the rest
/// on.
class Wrapper : public Backend {
 public:
  explicit Wrapper(std::shared_ptr<Backend> inner) : inner_(std::move(inner)) {}

  boost::asio::awaitable<std::vector<ModelInfo>> list_models(CallOptions options) override {
    return inner_->list_models(std::move(options));
  }

  boost::asio::awaitable<std::int64_t> count_tokens(ChatRequest request,
                                                    CallOptions options) override {
    return inner_->count_tokens(std::move(request), std::move(options));
  }

  boost::asio::awaitable<void> warm_up(std::size_t calls) override {
    return inner_->warm_up(calls);
  }

 protected:
  Backend& inner() const noexcept { return *inner_; }

 private:
  std::shared_ptr<Backend> inner_;
};

}  // namespace cochat::policy
