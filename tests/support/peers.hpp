#pragma once

#include <gtest/gtest.h>

#include <cochat/config.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/files.hpp"
#include "support/process.hpp"
#include "support/script_server.hpp"

/// Leaves a test, or its `SetUp()`, that lacks the `Peer` of this name. The test is skipped, or
/// fails if `COCHAT_REQUIRE_PEERS` is set.
#define COCHAT_NEEDS(peer) \
  if (::cochat::test::report_if_missing(::cochat::test::Peer::peer)) return

namespace cochat::test {

/// Other people's programs. nginx, tinyproxy and Chromium are installed from Debian, and
/// tests/interop/install gets the rest.
enum class Peer { llama, nginx, tinyproxy, chromium, promtool, python_sdk, node_sdk, mcp };

/// Whether `peer` is missing. If so, the running test is marked as skipped or failed.
bool report_if_missing(Peer peer);
/// A file that tests/interop/install made: "bin/python", "tiny.gguf" or "node_modules".
std::string peer_path(std::string_view relative);

/// A server program on a free port of 127.0.0.1, from construction to destruction.
class PeerServer {
 public:
  PeerServer(const PeerServer&) = delete;
  PeerServer& operator=(const PeerServer&) = delete;

  unsigned short port() const { return port_; }
  void signal(int number) const { process_->signal(number); }

  /// All that the program has printed so far.
  std::string log() const { return read_file(folder_.path("log")); }
  /// Waits up to 30 s for `text`, since a program may print from another thread than it serves on.
  bool await_log(std::string_view text) const;

 protected:
  PeerServer();
  ~PeerServer();

  /// Asks the program to end, and waits for that.
  void stop();

  /// Runs `command`, and waits until it accepts a connection, and `health_path`, if any, gives 200.
  void start(std::vector<std::string> command, std::string_view health_path = "");
  const TempDir& folder() const { return folder_; }

 private:
  TempDir folder_;
  int reservation_;
  unsigned short port_;
  std::optional<Process> process_;
};

/// llama.cpp's server with the model "tiny", whose weights are random.
///
/// The model never stops by itself, so send a token limit. A seed repeats its words. Token 264
/// opens a tool call and 266 ends the answer, so `logit_bias` can steer it. A schema must allow
/// only values that end, such as enums and booleans. The context holds 4,096 tokens.
class LlamaServer : public PeerServer {
 public:
  /// `flags`, such as `--api-key` or `--parallel`, go to `llama-server`. With the `weights`
  /// "eager", a required tool call needs no steering, and any other answer is empty. With "busy",
  /// every request that has tools gets a call.
  explicit LlamaServer(const std::vector<std::string>& flags = {},
                       const std::string& weights = "tiny");

  /// Such as "http://127.0.0.1:4711/v1".
  std::string url() const;
  /// A config for this server, with its model and no retries.
  ClientConfig config() const;
};

/// nginx with one `server` block.
class Nginx : public PeerServer {
 public:
  /// `in_server` and `in_http` are directives for those blocks. With `tls` it serves HTTPS. Only
  /// one that `has_master` can be reloaded.
  explicit Nginx(std::string_view in_server, const ServerTls& tls = {},
                 std::string_view in_http = "", bool has_master = false);

  ~Nginx();

  /// Directives that pass every request to this port of 127.0.0.1, without buffering.
  static std::string proxy_to(unsigned short port);
  /// Such as "https://127.0.0.1:4711/v1".
  std::string url(std::string_view host = "127.0.0.1") const;

 private:
  bool secure_;
  bool has_master_;
};

/// tinyproxy. Its log has the first line of each request.
class Tinyproxy : public PeerServer {
 public:
  /// `directives`, such as "BasicAuth user password", go into its configuration.
  explicit Tinyproxy(std::string_view directives = "");

  /// Such as "http://127.0.0.1:4711", with "user:password" if given.
  std::string url(std::string_view credentials = "") const;
};

}  // namespace cochat::test
