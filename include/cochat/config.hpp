#pragma once

#include <boost/asio/awaitable.hpp>
#include <boost/json/value.hpp>
#include <chrono>
#include <cochat/limits.hpp>
#include <cochat/observer.hpp>
#include <cochat/options.hpp>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace cochat {

/// The name that a request's `max_tokens` is sent under.
enum class TokenLimitName {
  automatic,              ///< `max_completion_tokens` for OpenAI and Azure, `max_tokens` elsewhere.
  max_tokens,             ///< The name that most servers know.
  max_completion_tokens,  ///< The name that OpenAI's reasoning models demand.
};

/// When the reasoning of an assistant message is sent back to the server.
enum class ReasoningReplay {
  with_tool_calls,  ///< Only in a message that has tool calls.
  always,           ///< DeepSeek demands it.
  never,            ///< Groq, Cerebras and Mistral refuse `reasoning_content`.
};

/// Whom to trust, and who the client is. TLS 1.2 or later is used, and the server's certificate
/// chain and host name are always verified.
struct TlsConfig {
  TlsConfig() = default;

  std::string ca_file;           ///< PEM certificates to trust. Empty: the system's store.
  std::string certificate_file;  ///< A PEM client certificate, with its chain.
  std::string key_file;          ///< Its unencrypted PEM key. Empty: in `certificate_file`.
};

/// HTTP proxies, each as `http://[user:password@]host[:port]`.
struct ProxyConfig {
  ProxyConfig() = default;

  std::string url;       ///< Used for every host, loopback too. If set, the rest is ignored.
  std::string https;     ///< Used for `https` URLs, but never for loopback.
  std::string http;      ///< Used for `http` URLs, but never for loopback.
  std::string no_proxy;  ///< Exceptions, with commas: domains, addresses, CIDR ranges or `*`.
};

/// How connections are kept for the next call.
struct PoolConfig {
  PoolConfig() = default;

  /// The most that may be in use at once; more calls wait their turn. Unset: no limit.
  std::optional<std::size_t> max_connections;
  /// The most that are kept while unused.
  std::size_t max_idle = 100;
  /// One that was unused for longer is closed instead of used.
  std::chrono::milliseconds max_idle_time = std::chrono::seconds(60);
};

/// Where the server is and how to talk to it.
struct ClientConfig {
  ClientConfig() = default;

  /// The defaults, changed by `OPENAI_API_KEY`, `OPENAI_BASE_URL`, `OPENAI_MODEL`,
  /// `OPENAI_ORG_ID`, `OPENAI_PROJECT_ID`, `COCHAT_EXTRA_BODY`, `SSL_CERT_FILE`, `HTTPS_PROXY`,
  /// `HTTP_PROXY` and `NO_PROXY`. Without `OPENAI_BASE_URL`, `AZURE_OPENAI_ENDPOINT` selects
  /// Azure, with `AZURE_OPENAI_API_KEY` or `AZURE_OPENAI_AD_TOKEN`, and `OPENAI_API_VERSION`.
  /// Throws an `Error` of kind `invalid_request` that names a variable with a bad value.
  static ClientConfig from_env();

  /// An `http` or `https` URL, with or without `/chat/completions`.
  std::string base_url = "https://api.openai.com/v1";
  /// Optional. Space around it is trimmed.
  std::string api_key;
  /// Asked for a bearer token before each attempt, in place of `api_key`: for tokens that expire.
  /// It runs on the stream's executor, is cancelled with it, and has the connect timeout.
  std::function<boost::asio::awaitable<std::string>()> api_key_provider;
  /// The model for requests that name none.
  std::string model;
  /// Sent as `OpenAI-Organization`.
  std::string organization;
  /// Sent as `OpenAI-Project`.
  std::string project;
  /// If set, `base_url` is an Azure OpenAI endpoint, a request's model is the deployment, and
  /// `api_key` is sent as `api-key`.
  std::string azure_api_version;

  /// Sent with every request; each replaces cochat's own of the same name.
  Headers headers;
  /// Members of every request's body that the request does not set itself.
  boost::json::object extra_body;
  /// Whether streams ask for usage, through `stream_options.include_usage`.
  bool include_usage = true;
  /// The name of the token limit.
  TokenLimitName token_limit_name = TokenLimitName::automatic;
  /// When reasoning is sent back.
  ReasoningReplay reasoning_replay = ReasoningReplay::with_tool_calls;

  /// How often a call that failed before any output is repeated.
  int max_retries = 2;
  /// How long a call may wait.
  Timeouts timeouts;
  /// How much a reply may hold.
  Limits limits;
  /// Hears of every call. With several threads it must be safe to call from all of them.
  Observer observer;

  /// Certificates.
  TlsConfig tls;
  /// Proxies.
  ProxyConfig proxy;
  /// Kept connections.
  PoolConfig pool;
  /// Turns a host name into numeric addresses, in place of the system's resolver. Calls share one
  /// look-up, so it runs to its end, on the client's executor, even if they are all cancelled.
  std::function<boost::asio::awaitable<std::vector<std::string>>(std::string host)> resolver;
};

}  // namespace cochat
