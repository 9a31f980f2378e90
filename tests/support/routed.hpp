#pragma once

#include "support/calls.hpp"
#include "support/scripted.hpp"

namespace cochat::test {

/// A router that prefers its upstreams in the order in which they are added.
class Routed : public testing::Test {
 protected:
  Routed() {
    options.observer.on_end = [this](const CallEnd& heard) { end = heard; };
  }

  void add(const std::string& name, Client client) {
    config.models["*"].emplace_back(name, name + "-model", config.upstreams.size());
    config.upstreams.emplace_back(name, std::move(client));
  }
  void add(const std::string& name, const ScriptServer& server) {
    ClientConfig settings = server.config();
    settings.max_retries = 5;
    add(name, Client(io.get_executor(), settings));
  }
  std::shared_ptr<DryRunBackend> add(const std::string& name, const DryRunReply& reply) {
    DryRunConfig settings;
    settings.reply = [reply](const ChatRequest&) { return reply; };
    auto backend = std::make_shared<DryRunBackend>(settings);
    add(name, Client(backend));
    return backend;
  }
  Client client() const { return Client(std::make_shared<Router>(config)); }

  asio::io_context io;
  RouterConfig config;
  CallOptions options;
  CallEnd end;
};

}  // namespace cochat::test
