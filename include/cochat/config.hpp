#pragma once

#include <boost/asio/awaitable.hpp>
#include <boost/json/value.hpp>
#include <chrono>
#include <cochat/api.hpp>
#include <cochat/cloud.hpp>
#include <cochat/limits.hpp>
#include <cochat/network.hpp>
#include <cochat/observer.hpp>
#include <cochat/options.hpp>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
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
  always,           ///< In every message. DeepSeek demands it.
  never,            ///< In none. Groq, Cerebras and Mistral refuse `reasoning_content`.
};

/// Where the server is and how to talk to it.
struct ClientConfig {
  ClientConfig() = default;

  /// Reads a configuration from the environment. It starts from the defaults, and applies
  /// `OPENAI_API_KEY`, `OPENAI_BASE_URL`, `OPENAI_MODEL`, `OPENAI_ORG_ID`, `OPENAI_PROJECT_ID`,
  /// `COCHAT_EXTRA_BODY`, `SSL_CERT_FILE`, `SSL_CERT_DIR`, `HTTPS_PROXY`, `HTTP_PROXY`, `ALL_PROXY`
  /// and `NO_PROXY`. Without `OPENAI_BASE_URL`, `AZURE_OPENAI_ENDPOINT` selects Azure, with
  /// `AZURE_OPENAI_API_KEY` or `AZURE_OPENAI_AD_TOKEN`, and optionally `OPENAI_API_VERSION`.
  /// Those go into `cloud_account`, as do the variables of the cloud that `COCHAT_CLOUD` names.
  /// Throws an `Error` of kind `invalid_request` that names a variable with a bad value.
  static ClientConfig from_env();
  /// Reads the environment as `from_env()` does, but for the dialect `api`, whatever `COCHAT_API`
  /// says. `base_url` is used unless it is empty, and `cloud` if it is set. For `Api::messages`,
  /// `ANTHROPIC_BASE_URL` takes precedence, with `ANTHROPIC_API_KEY` or else
  /// `ANTHROPIC_AUTH_TOKEN`. `Api::gemini` has `GOOGLE_GEMINI_BASE_URL`, with `GOOGLE_API_KEY` or
  /// else `GEMINI_API_KEY`. One provider's key is never sent to another's URL, whether that is a
  /// default or a variable, or to a cloud.
  static ClientConfig from_env_for(Api api, std::string_view base_url = "",
                                   std::optional<Cloud> cloud = std::nullopt);

  /// The dialect. `from_env()` reads its name from `COCHAT_API`.
  Api api = Api::chat_completions;
  /// An `http` or `https` URL, with or without the dialect's path, such as `/chat/completions`.
  /// With a `cloud_account`, an empty one stands for the cloud's own.
  std::string base_url = "https://api.openai.com/v1";
  /// The API key, if the server needs one. Space around it is trimmed.
  std::string api_key;
  /// Is sent as `Authorization: Bearer` in any dialect, if there is no `api_key`.
  std::string bearer_token;
  /// Where your users set the key, such as the name of a variable. The message of an HTTP 401 sends
  /// them there. If it is empty, the message names the dialect's usual variable.
  std::string api_key_source;
  /// Gives a bearer token before each attempt, in place of `api_key`. Use it for tokens that
  /// expire. It runs on the stream's executor, is cancelled with it, and has the connect timeout.
  /// If it is a `SharedKey`, a 401 makes that fetch another, and the call is sent once more.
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
  /// The cloud that hosts the model, if any.
  CloudAccount cloud_account;

  /// Headers to send with every request. Each replaces cochat's own header of the same name. A call
  /// that has its own key leaves out those for which `is_secret_name()`.
  Headers headers;
  /// More headers, whose values are hidden like a key whatever their names. They also go with a
  /// call that has its own key, so use them for a gateway in front of the provider.
  Headers secret_headers;
  /// Members of every chat request's body that the request does not set itself.
  boost::json::object extra_body;
  /// Whether streams ask for usage, through `stream_options.include_usage`.
  bool include_usage = true;
  /// The name of the token limit.
  TokenLimitName token_limit_name = TokenLimitName::automatic;
  /// When reasoning is sent back.
  ReasoningReplay reasoning_replay = ReasoningReplay::with_tool_calls;
  /// The members of a request, such as "seed", to leave out if the dialect cannot express them.
  /// Anything else that it cannot express is an `Error` of kind `invalid_request`, and so is a
  /// tool that the caller runs, even if it is named here. With "cache_control", cochat adds no
  /// cache marks of its own.
  std::vector<std::string> drop_unsupported;
  /// The token limit of a request that sets none, for `Api::messages`, which demands one. Thinking
  /// counts toward it. If a server refuses it, cochat adapts.
  int default_max_tokens = 64000;
  /// Whether `reasoning_effort` is first tried as a budget, which Claude before 4.6 and Gemini
  /// before 3 need.
  bool use_thinking_budget = false;
  /// Whether to reword a request and send it again when the server refuses only its form, such as
  /// the name of the token limit. The client remembers the new form. docs/providers.md lists the
  /// changes.
  bool adapt = true;

  /// How often a call that failed before any output is repeated.
  int max_retries = 2;
  /// How long a call may wait.
  Timeouts timeouts;
  /// How much a reply may hold.
  Limits limits;
  /// Is told of every call. With several threads it must be safe to call from all of them.
  Observer observer;

  /// Which certificates to trust and to present.
  TlsConfig tls;
  /// Which proxies to use.
  ProxyConfig proxy;
  /// Whether to offer HTTP/2 to an `https` server, so that calls share connections. A build without
  /// nghttp2 never does.
  bool http2 = true;
  /// How connections are kept for the next call.
  PoolConfig pool;
  /// Turns a host name into numeric addresses, in place of the system's resolver. Calls share one
  /// look-up, so it runs to its end, on the client's executor, even if they are all cancelled.
  std::function<boost::asio::awaitable<std::vector<std::string>>(std::string host)> resolver;
};

}  // namespace cochat
