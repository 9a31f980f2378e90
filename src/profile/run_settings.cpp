#include "profile/run_settings.hpp"

#include <algorithm>
#include <chrono>
#include <functional>
#include <optional>
#include <utility>

#include "base/json_access.hpp"
#include "base/redaction.hpp"
#include "base/time.hpp"

namespace cochat::profiling {
namespace {

template <class Info, class Listener>
void listen_too(std::function<void(Info)>& callback, Listener listener) {
  callback = [listener = std::move(listener), next = std::move(callback)](Info info) {
    listener(info);
    if (next) next(info);
  };
}

/// Keeps the first few, since a server may give every answer another model's name.
void note_name(std::set<std::string>& names, const std::string& name) {
  if (!name.empty() && names.size() < 10) names.insert(name);
}

json::value name_list(const std::set<std::string>& names) {
  std::string list;
  for (const std::string& name : names) list += (list.empty() ? "" : ", ") + name;
  return list.empty() ? json::value() : json::value(list);
}

template <class T>
json::value value_or_null(const std::optional<T>& value) {
  return value ? json::value(*value) : json::value();
}

json::value seconds_or_null(const std::optional<std::chrono::duration<double>>& time) {
  return time ? json::value(time->count()) : json::value();
}

}  // namespace

RunSettings::RunSettings(ProfileOptions& options, const std::vector<ChatRequest>& requests) {
  Observer& observer = options.call.observer;
  listen_too(observer.on_start, [observed = observed_](const CallStart& call) {
    note_name(observed->asked_models, call.model);
  });
  listen_too(observer.on_attempt, [observed = observed_](const AttemptInfo& attempt) {
    note_name(observed->servers, attempt.upstream);
  });
  listen_too(observer.on_adapt, [observed = observed_](const AdaptInfo& info) {
    observed->changes.insert(info.change);
  });
  listen_too(observer.on_end, [observed = observed_](const CallEnd& end) {
    note_name(observed->answering_models, end.model);
  });

  using json::value;
  const std::optional<int> max_tokens = requests[0].max_tokens;
  const bool has_one_limit = std::ranges::all_of(
      requests, [&](const ChatRequest& request) { return request.max_tokens == max_tokens; });
  given_["concurrency"] = options.rate ? value() : value(options.concurrency);
  given_["rate"] = value_or_null(options.rate);
  given_["seed"] = options.rate ? value(options.seed) : value();
  given_["requests"] = options.duration ? value() : value(options.requests);
  given_["duration_s"] = seconds_or_null(options.duration);
  given_["max_duration_s"] = options.duration ? seconds_or_null(options.max_duration) : value();
  given_["warmup"] = options.warmup;
  given_["slo_ttft_s"] = seconds_or_null(options.max_first_token);
  given_["slo_tpot_s"] = seconds_or_null(options.max_time_per_output_token);
  given_["prompts"] = options.prompt_tokens > 0 ? value() : value(requests.size());
  given_["prompt_tokens"] = options.prompt_tokens > 0 ? value(options.prompt_tokens) : value();
  given_["max_tokens"] = has_one_limit ? value_or_null(max_tokens) : value();
  given_["stream"] = options.stream;
  given_["max_retries"] = value_or_null(options.call.max_retries);
  for (const auto& [name, note] : options.extra_settings) given_[name] = note;
  const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  given_.emplace("date", format_date(now));
}

json::object RunSettings::to_object() const {
  json::object settings;
  settings["date"] = nullptr;  // It comes first.
  settings["server"] = name_list(observed_->servers);
  settings["model"] = name_list(observed_->asked_models.empty() ? observed_->answering_models
                                                                : observed_->asked_models);
  for (const auto& [name, value] : given_) settings[name] = value;
  for (json::key_value_pair& member : settings) {
    json::value& value = member.value();
    if (value.is_string()) value = redact_known_shapes(value.get_string());
  }
  return settings;
}

}  // namespace cochat::profiling
