#pragma once

#include <cochat/mcp.hpp>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "async/serial.hpp"

namespace cochat::mcp {

/// What the parts of one server share: its settings, its lock, and the way to tell the program.
class Context {
 public:
  Context(const asio::any_io_executor& executor, ServerConfig config,
          std::shared_ptr<const Options> options);

  /// Guards all that changes in the server, its sessions and their channels.
  [[nodiscard]] std::lock_guard<async::Serial> lock() const {
    return std::lock_guard(*serial.lock);
  }

  /// `error` with the server's name, and with no value of its `env`, `headers` or query.
  Error explain(const Error& error) const;
  /// These three need the lock, and hide the same values.
  void warn(std::string_view text) const;
  void log(std::string_view line) const;
  void trace(bool is_sent, std::string_view json) const;

  const ServerConfig config;
  const std::shared_ptr<const Options> options;
  const asio::any_io_executor executor;
  const async::SerialContext serial;

 private:
  std::string redact(std::string_view text) const;

  std::vector<std::string> secrets_;
};

}  // namespace cochat::mcp
