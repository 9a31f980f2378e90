#include "recording/recorded_call.hpp"

#include <array>
#include <cochat/json.hpp>
#include <limits>

#include "base/errors.hpp"
#include "base/json_access.hpp"

namespace cochat::recording {
namespace {

// Each `fields()` gives `io` the members of one type with their stored names, for writing and for
// reading. A member that has its default value is not stored. Names can only be added.

void fields(auto& io, Usage& usage) {
  io("prompt_tokens", usage.prompt_tokens);
  io("completion_tokens", usage.completion_tokens);
  io("total_tokens", usage.total_tokens);
  io("cached_tokens", usage.cached_tokens);
  io("cache_write_tokens", usage.cache_write_tokens);
  io("long_cache_write_tokens", usage.long_cache_write_tokens);
  io("reasoning_tokens", usage.reasoning_tokens);
  io("prompt_audio_tokens", usage.prompt_audio_tokens);
  io("completion_audio_tokens", usage.completion_audio_tokens);
  io("cost", usage.cost);
  io("upstream_cost", usage.upstream_cost);
  io("service_tier", usage.service_tier);
  io("is_estimated", usage.is_estimated);
  io("extra", usage.extra);
}

void fields(auto& io, ToolCallDelta& call) {
  io("index", call.index);
  io("id", call.id);
  io("name", call.name);
  io("arguments", call.arguments);
  io("extra", call.extra);
}

void fields(auto& io, TurnItem& item) {
  io("kind", item.kind, TurnItem::Kind::other);
  io("position", item.position);
  io("is_finished", item.is_finished, true);
  io("is_withdrawn", item.is_withdrawn);
  io("begin", item.begin);
  io("end", item.end);
  io("id", item.id);
  io("name", item.name);
  io("native", item.native);
  io("binding", item.binding);
}

void fields(auto& io, Turn& turn) {
  io("api", turn.api, Api::chat_completions);
  io("host", turn.host);
  io("items", turn.items);
}

void fields(auto& io, TokenLogprob& token) {
  io("token", token.token);
  io("logprob", token.logprob);
  io("bytes", token.bytes);
  io("top", token.top);
  io("extra", token.extra);
}

void fields(auto& io, Logprobs& logprobs) {
  io("content", logprobs.content);
  io("refusal", logprobs.refusal);
  io("extra", logprobs.extra);
}

/// For a member that is behind an accessor and a setter.
template <class T, class Owner, class Set>
void property(auto& io, std::string_view name, Owner& owner, Set set, T value, T usual = T()) {
  if (io(name, value, usual)) (owner.*set)(std::move(value));
}

void fields(auto& io, ChoiceDelta& choice) {
  using Delta = ChoiceDelta;
  const auto text = [&](std::string_view name, auto set, std::string_view value) {
    property(io, name, choice, set, std::string(value));
  };
  property(io, "index", choice, &Delta::set_index, choice.index());
  property(io, "role", choice, &Delta::set_role, choice.role());
  text("content", &Delta::set_content, choice.content());
  text("reasoning", &Delta::set_reasoning, choice.reasoning());
  property(io, "reasoning_member", choice, &Delta::set_reasoning_member,
           std::string(choice.reasoning_member()), std::string(Delta().reasoning_member()));
  text("refusal", &Delta::set_refusal, choice.refusal());
  property(io, "tool_calls", choice, &Delta::set_tool_calls,
           std::vector(choice.tool_calls().begin(), choice.tool_calls().end()));
  property(io, "turn", choice, &Delta::set_turn, choice.turn());
  property(io, "logprobs", choice, &Delta::set_logprobs, choice.logprobs());
  property(io, "finish_reason", choice, &Delta::set_finish_reason, choice.finish_reason());
  property(io, "extra", choice, &Delta::set_extra, choice.extra());
  property(io, "message_extra", choice, &Delta::set_message_extra, choice.message_extra());
}

void fields(auto& io, ChatChunk& chunk) {
  property(io, "id", chunk, &ChatChunk::set_id, std::string(chunk.id()));
  property(io, "model", chunk, &ChatChunk::set_model, std::string(chunk.model()));
  property(io, "created", chunk, &ChatChunk::set_created, chunk.created());
  property(io, "choices", chunk, &ChatChunk::set_choices,
           std::vector(chunk.choices().begin(), chunk.choices().end()));
  property(io, "usage", chunk, &ChatChunk::set_usage, chunk.usage());
  property(io, "extra", chunk, &ChatChunk::set_extra, chunk.extra());
}

void fields(auto& io, Embeddings& embeddings) {
  io("model", embeddings.model);
  io("vectors", embeddings.vectors);
  io("usage", embeddings.usage);
}

void fields(auto& io, ModelInfo& model) {
  io("id", model.id);
  io("owned_by", model.owned_by);
  io("created", model.created);
}

/// An `Error` as members. The message names its cause.
struct StoredError {
  StoredError() = default;
  explicit StoredError(const Error& error, std::string route = "")
      : route(std::move(route)),
        kind(error.kind()),
        message(error.what()),
        details(error.details()) {
    for (const RouteFailure& each : details.routes) routes.emplace_back(each.error, each.route);
  }
  bool operator==(const StoredError&) const { return false; }

  Error restored() const {
    if (kind == ErrorKind{}) throw request_error("error.kind is missing");
    ErrorDetails all = details;
    for (const StoredError& each : routes) all.routes.emplace_back(each.route, each.restored());
    return {kind, message, std::move(all)};
  }

  std::string route;
  ErrorKind kind{};
  std::string message;
  ErrorDetails details;
  std::vector<StoredError> routes;
};

void fields(auto& io, StoredError& error) {
  ErrorDetails& details = error.details;
  io("route", error.route);
  io("kind", error.kind);
  io("message", error.message);
  io("status", details.status);
  io("provider_type", details.provider_type);
  io("provider_code", details.provider_code);
  io("param", details.param);
  io("request_id", details.request_id);
  io("body", details.body);
  io("timeout", details.timeout);
  io("routes", error.routes);
  io("retry_after_ms", details.retry_after);
  io("retryable", details.retryable);
  io("fault", details.fault);
  io("was_sent", details.was_sent);
  io("is_local", details.is_local);
  io("follows_server_tool", details.follows_server_tool);
}

void fields(auto& io, RecordedCall& call) {
  io("operation", call.operation);
  io("request", call.request);
  io("chunks", call.chunks);
  io("embeddings", call.embeddings);
  io("tokens", call.tokens);
  io("models", call.models);
  std::optional<StoredError> error;
  if (call.error) error.emplace(*call.error);
  if (io("error", error)) call.error = error->restored();
  io("cancelled_after_ms", call.cancelled_after_ms);
}

/// The stored name of an enumerator, or nothing for a value that the type does not have.
template <class Enum>
std::string_view name_of(Enum value) {
  const auto among = [number = static_cast<std::size_t>(value)](Names names) {
    return number < names.size() ? std::data(names)[number] : "";
  };
  if constexpr (std::is_same_v<Enum, TurnItem::Kind>) {
    return among(
        {"text", "reasoning", "call", "server_call", "server_result", "summary", "other", "media"});
  } else if constexpr (std::is_same_v<Enum, TimeoutKind>) {
    return among({"connect", "first_token", "idle", "total"});
  } else {
    return to_string(value);
  }
}

template <class T>
constexpr bool is_open_enum = std::is_same_v<T, Role> || std::is_same_v<T, FinishReason>;
template <class T>
concept Optional = requires(T value) { value.has_value(); };
template <class T>
concept List = std::is_same_v<T, std::vector<typename T::value_type>>;

class Writer {
 public:
  template <class T>
  static json::value write(T& value) {
    if constexpr (Optional<T>) {
      return write(*value);
    } else if constexpr (List<T>) {
      json::array items;
      for (auto& item : value) items.push_back(write(item));
      return items;
    } else if constexpr (std::is_enum_v<T>) {
      return json::string(name_of(value));
    } else if constexpr (is_open_enum<T>) {
      return json::string(value.name());
    } else if constexpr (std::is_same_v<T, std::chrono::milliseconds>) {
      return value.count();
    } else if constexpr (std::is_constructible_v<json::value, T>) {
      return json::value(value);
    } else {
      Writer writer;
      fields(writer, value);
      return std::move(writer.members_);
    }
  }

  /// Returns false, since it has not changed `value`.
  template <class T>
  bool operator()(std::string_view name, T& value, const T& usual = T()) {
    if (!(value == usual)) members_[name] = write(value);
    return false;
  }

 private:
  json::object members_;
};

class Reader {
 public:
  template <class T>
  static void read(const json::value& json, T& value, const std::string& path) {
    const auto expect = [&](bool holds, const std::string& what) {
      if (!holds) throw request_error((path.empty() ? "it" : path) + " must be " + what);
    };
    if constexpr (Optional<T>) {
      read(json, value.emplace(), path);
    } else if constexpr (List<T>) {
      expect(json.is_array(), "a list");
      for (const json::value& item : json.get_array()) {
        const std::string place = path + '[' + std::to_string(value.size()) + ']';
        read(item, value.emplace_back(), place);
      }
    } else if constexpr (std::is_same_v<T, json::object>) {
      expect(json.is_object(), "an object");
      value = json.get_object();
    } else if constexpr (std::is_same_v<T, bool>) {
      expect(json.is_bool(), "true or false");
      value = json.get_bool();
    } else if constexpr (std::is_floating_point_v<T>) {
      expect(json.is_number() || json.is_null(), "a number");
      value = static_cast<T>(number_of(&json).value_or(std::numeric_limits<double>::quiet_NaN()));
    } else if constexpr (std::is_integral_v<T>) {
      boost::system::error_code error;
      value = json.to_number<T>(error);
      expect(!error, "a whole number in the range of its type");
    } else if constexpr (std::is_same_v<T, std::chrono::milliseconds>) {
      std::int64_t count = 0;
      read(json, count, path);
      value = T(count);
    } else if constexpr (std::is_same_v<T, std::string> || is_open_enum<T>) {
      expect(json.is_string(), "a text");
      value = T(text_of(&json));
    } else if constexpr (std::is_same_v<T, Api>) {
      value = api_named(text_of(&json));
    } else if constexpr (std::is_enum_v<T>) {
      constexpr int most = 64;
      int number = 0;
      while (number < most && name_of(static_cast<T>(number)) != text_of(&json)) ++number;
      expect(number < most && !text_of(&json).empty(), "a name that this version knows");
      value = static_cast<T>(number);
    } else {
      expect(json.is_object(), "an object");
      Reader reader(json.get_object(), path.empty() ? "" : path + '.');
      fields(reader, value);
      reader.refuse_unknown();
    }
  }

  /// Returns whether it has read `value`.
  template <class T>
  bool operator()(std::string_view name, T& value, const T& = T()) {
    known_.push_back(name);
    const json::value* found = members_->if_contains(name);
    if (found != nullptr) read(*found, value, path_ + std::string(name));
    return found != nullptr;
  }

 private:
  Reader(const json::object& members, std::string path)
      : members_(&members), path_(std::move(path)) {}

  void refuse_unknown() const {
    for (const auto& [name, member] : *members_) {
      if (std::ranges::count(known_, std::string_view(name)) > 0) continue;
      throw request_error("the member " + path_ + excerpt(name) + " is unknown");
    }
  }

  const json::object* members_;
  std::string path_;
  std::vector<std::string_view> known_;
};

}  // namespace

std::string to_line(RecordedCall call) { return to_json(Writer::write(call)); }

RecordedCall read_call(const json::value& line) {
  RecordedCall call;
  Reader::read(line, call, "");
  if (!is_one_of(call.operation, {"chat", "embeddings", "count_tokens", "list_models"})) {
    throw request_error("operation must be chat, embeddings, count_tokens or list_models");
  }
  return call;
}

}  // namespace cochat::recording
