#pragma once

#include <cochat/backend.hpp>
#include <cochat/client.hpp>
#include <utility>
#include <vector>

namespace cochat::backends {

/// The base of a backend that guards the chat calls of another client, and passes the rest on.
class Wrapper : public Backend {
 public:
  explicit Wrapper(Client inner) : inner_(std::move(inner)) {}

  boost::asio::awaitable<std::vector<ModelInfo>> list_models(CallOptions options) override {
    return inner_.list_models(std::move(options));
  }
  boost::asio::awaitable<void> warm_up(std::size_t calls) override { return inner_.warm_up(calls); }

 protected:
  const Client& inner() const noexcept { return inner_; }

 private:
  Client inner_;
};

}  // namespace cochat::backends
