#pragma once

#include <algorithm>
#include <array>
#include <boost/json/value.hpp>
#include <cochat/api.hpp>
#include <cochat/embeddings.hpp>
#include <cochat/limits.hpp>
#include <cochat/model_info.hpp>
#include <cochat/request.hpp>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/namespaces.hpp"
#include "wire/reply/answer_decoder.hpp"
#include "wire/request/adaptations.hpp"
#include "wire/request/translation_rule.hpp"

namespace cochat::wire {

struct AnswerMends;

/// How one server wants its requests.
struct RequestStyle {
  std::string_view token_limit_member = "max_tokens";
  bool insists_on_token_limit_member = false;  ///< Even if the request has the other name.
  bool sends_reasoning_with_calls = true;
  bool sends_other_reasoning = true;
  bool asks_for_usage = true;
  json::object extra_body;
  std::string host;  ///< A turn goes back only to the host that it came from.
  bool sends_turns = true;
  std::size_t max_call_id_size = std::string::npos;  ///< In chat completions.
  std::vector<std::string> drop_unsupported;
  int default_max_tokens = 64000;
  bool uses_thinking_budget = false;
  bool is_on_vertex = false;
  bool caches_prompt = false;  ///< As `CallOptions::cache_prompt`.
  Adaptations changes;         ///< They outrank all of the above.

  bool drops(std::string_view name) const { return std::ranges::count(drop_unsupported, name) > 0; }
  bool wants_thinking_budget() const noexcept {
    return changes.thinking == ThinkingDemand::unknown ? uses_thinking_budget
                                                       : changes.thinking == ThinkingDemand::budget;
  }
};

/// What a decoder has to know of the request whose answer it reads.
struct Expectation {
  std::size_t choices = 1;
  std::string host = {};
  std::optional<std::int64_t> max_tokens = {};
  bool is_json = false;                           ///< Whether the content must parse.
  std::string binding = {};                       ///< That of its reasoning.
  std::shared_ptr<const AnswerMends> mends = {};  ///< Null if there are none.
};

/// A request as it is sent.
struct EncodedRequest {
  std::string body;
  Expectation expected;
  std::vector<std::string> dropped = {};  ///< The names of what it goes without.
  /// Its token limit, if cochat chose or translated that, and so may lower it.
  std::optional<std::int64_t> own_limit = {};
};

/// What a call asks of a server.
enum class Operation { stream, complete, count, embed, list_models };

/// Whose server a dialect calls by default, and the variables that its users have.
struct Provider {
  std::string_view default_url;
  const char* url_variable;
  const char* key_variable;
  const char* token_variable = "";  ///< For a bearer token.
  std::string_view version = {};    ///< What the path in the URL's variable may lack.
  const char* other_key_variable = "";
  /// Whether gateways serve its dialect beside OpenAI's, under the same base URL. If not, any URL
  /// may lack the version.
  bool shares_openai_url = true;
};

inline constexpr Provider openai{"https://api.openai.com/v1", "OPENAI_BASE_URL", "OPENAI_API_KEY"};

/// One API for chat as a client speaks it, with no I/O. What is wrong with a request is thrown as
/// an `Error` of kind `invalid_request`.
struct Dialect {
  /// Where each operation goes, under the base URL. A path may hold "{model}" and a query. One that
  /// is empty says that the dialect lacks the operation, whose functions are then never called.
  struct Paths {
    std::string_view stream;
    std::string_view complete = stream;
    std::string_view count = {};
    std::string_view embed = {};
    std::string_view list_models = {};
  };

  /// Where one model's embeddings are, and how many texts a request may have.
  struct EmbedRoute {
    std::string_view path;
    std::size_t max_texts;
  };

  Api api;
  std::string_view name;  ///< In flags, refusals and stored turns.
  const Provider* provider = &openai;
  Paths paths;
  /// What a model's name may start with, in this order, but not in a path.
  std::array<std::string_view, 3> model_prefixes = {};
  const Dialect* on_vertex = nullptr;  ///< Its form on Vertex AI, with other paths.
  std::string_view key_header = {};    ///< Empty: the key is a bearer token.
  std::pair<std::string_view, std::string_view> version_header = {};
  std::array<std::string_view, 2> event_prefixes = {};  ///< How its events' types start.
  /// What it takes besides text, images, files, functions, sampling and an answer's schema. These
  /// rules come before those of `translate()`, which refuses what no rule names.
  std::span<const TranslationRule> rules = {};
  /// Whether it takes a stop text after `count` others. cochat applies those that it does not.
  bool (*takes_stop)(std::string_view text, std::size_t count) = nullptr;
  std::size_t max_tool_name_size = 64;
  bool takes_leading_digit = true;  ///< Or a hyphen, in a tool's name.
  /// The dialect that its servers may send a request to, and what gives that one the request and
  /// its defaults.
  struct {
    Api api;
    ChatRequest (*hand_over)(ChatRequest request, RequestStyle& style) = nullptr;
  } successor = {};

  /// The second half of `encode()`, for a request that is translated.
  EncodedRequest (*encode_request)(ChatRequest& request, const RequestStyle& style,
                                   Operation operation);
  std::unique_ptr<AnswerDecoder> (*make_decoder)(const Limits& limits, const Expectation& expected);
  /// Sets the kind, id and name that `native` has. It is for a dialect whose answers have turns.
  void (*describe_item)(const json::object& native, TurnItem& item) = nullptr;
  std::int64_t (*decode_count)(const JsonNode& body) = nullptr;
  EmbedRoute (*route_embed)(std::string_view model) = nullptr;  ///< It replaces `paths.embed`.
  std::string (*encode_embed)(const EmbedRequest& request,
                              std::span<const std::string> texts) = nullptr;
  Embeddings (*decode_embeddings)(const JsonNode& body, std::size_t count) = nullptr;
  std::vector<ModelInfo> (*decode_models)(const JsonNode& body) = nullptr;
  /// The member of that body which names its next page, and the parameter that asks for it.
  std::pair<std::string_view, std::string_view> page_token = {};

  std::string_view path_of(Operation operation, std::string_view model) const;
  /// For `stream`, `complete` and `count`. The data of an image is copied once, into the result.
  EncodedRequest encode(ChatRequest request, const RequestStyle& style, Operation operation) const;
};

const Dialect& dialect_of(Api api);
/// These give null if there is none.
const Dialect* dialect_named(std::string_view name);
const Dialect* dialect_of_event(std::string_view type);

}  // namespace cochat::wire
