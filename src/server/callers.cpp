#include "server/callers.hpp"

#include <algorithm>
#include <mutex>

#include "base/errors.hpp"
#include "base/headers.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"
#include "policy/token_bucket.hpp"
#include "server/error_reply.hpp"

namespace cochat::server {
namespace {

constexpr std::string_view operator_name = "operator";

void check_caller(bool holds, const ServerCaller& caller, std::string_view flaw) {
  if (holds) return;
  if (caller.name == operator_name) throw request_error("the server's " + std::string(flaw));
  throw param_error("callers", "callers." + caller.name + ": " + std::string(flaw));
}

std::string checked_digest(const ServerCaller& caller) {
  check_caller(caller.key.empty() != caller.key_sha256.empty(), caller,
               "needs either a key or the SHA-256 of one");
  const std::string_view key = trimmed(caller.key);
  check_caller(is_header_value(key), caller, "key has a control character");
  std::string digest =
      caller.key.empty() ? lower_case(trimmed(caller.key_sha256)) : sha256_in_hex(key);
  check_caller(digest.size() == 64 && digest.find_first_not_of("0123456789abcdef") == digest.npos,
               caller, "key_sha256 must be 64 hexadecimal digits, the SHA-256 of the key");
  check_caller(digest != sha256_in_hex("") && digest != sha256_in_hex("\n"), caller,
               "key is blank");
  return digest;
}

}  // namespace

struct KeyHolder::Allowance {
  std::mutex mutex;
  policy::TokenBucket calls{std::nullopt, std::chrono::minutes(1), Clock::now()};
};

KeyHolder::KeyHolder(const ServerCaller& caller, const KeyHolder* earlier)
    : name_(caller.name),
      models_(caller.models),
      rpm_(caller.rpm),
      allowance_(earlier != nullptr ? earlier->allowance_ : std::make_shared<Allowance>()) {}

bool KeyHolder::is_operator() const noexcept { return name_ == operator_name; }

bool KeyHolder::may_use(std::string_view model) const {
  return models_.empty() || std::ranges::count(models_, model) > 0;
}

void KeyHolder::admit_call(std::string_view model, const json::object& extra) const {
  if (!may_use(model)) {
    std::string message = "this key may not use the model \"" + excerpt(model) + "\", but only ";
    for (const std::string& each : models_)
      message.append(&each == models_.data() ? "" : ", ").append(each);
    throw refusal(403, ErrorKind::permission, message);
  }
  // Gateways take lists of other models, and servers in Go read a name in any letter case.
  for (const auto& [name, value] : extra) {
    if (models_.empty() ||
        !is_one_of_in_any_case(name, {"model", "models", "fallbacks", "extra_body"}))
      continue;
    throw refusal(403, ErrorKind::permission,
                  "this key may not choose models with \"" + std::string(name) + '"');
  }
  use_allowance(1);
}

void KeyHolder::use_allowance(int calls) const {
  if (!rpm_) return;
  const std::lock_guard lock(allowance_->mutex);
  const Clock::time_point now = Clock::now();
  allowance_->calls.set_rate(*rpm_, std::chrono::minutes(1), now);  // A reload may have changed it.
  const Clock::duration wait = allowance_->calls.ready_at(1, now) - now;
  if (wait == Clock::duration::zero()) return allowance_->calls.take(calls, now);
  throw with_detail(
      refusal(429, ErrorKind::rate_limit,
              "this key is over its limit of " + std::to_string(*rpm_) + " calls a minute"),
      &ErrorDetails::retry_after, std::chrono::ceil<std::chrono::milliseconds>(wait));
}

Callers::Callers(const std::string& operators_key, std::vector<ServerCaller> callers,
                 const Callers* earlier) {
  for (const ServerCaller& caller : callers) {
    if (caller.name.empty() || caller.name == operator_name) {
      throw param_error(
          "callers",
          R"(callers: each needs a name, and "operator" is that of the server's own key)");
    }
  }
  if (!operators_key.empty())
    callers.emplace(callers.begin(), std::string(operator_name), operators_key);
  for (const ServerCaller& caller : callers) {
    check_caller(named(caller.name) == nullptr, caller, "is there twice");
    check_caller(caller.rpm.value_or(1) > 0, caller, "rpm must be at least 1");
    const auto [place, is_new] = by_digest_.try_emplace(
        checked_digest(caller), caller, earlier != nullptr ? earlier->named(caller.name) : nullptr);
    check_caller(is_new, caller, "has the same key as " + place->second.name());
  }
  if (earlier != nullptr && earlier->have_keys() && !have_keys())
    throw param_error("callers", "with no callers left, anybody could call without a key");
}

const KeyHolder* Callers::named(std::string_view name) const {
  for (const auto& [digest, holder] : by_digest_) {
    if (holder.name() == name) return &holder;
  }
  return nullptr;
}

const KeyHolder& Callers::identify(const HttpRequest& request) const {
  constexpr std::string_view scheme = "Bearer ";
  const std::string_view value = request.authorization;
  const bool has_bearer = equal_in_any_case(value.substr(0, scheme.size()), scheme);
  if (!has_bearer && request.api_key.empty()) {
    throw refusal(401, ErrorKind::authentication,
                  "this server needs its key in the Authorization header, or in x-api-key");
  }
  // Anthropic's SDKs send both if both are set, and one may be meant for another server.
  for (const std::string_view key :
       Names{has_bearer ? trimmed(value.substr(scheme.size())) : "", request.api_key}) {
    if (const auto found = by_digest_.find(sha256_in_hex(key)); found != by_digest_.end())
      return found->second;
  }
  throw refusal(401, ErrorKind::authentication, "the key is not this server's");
}

}  // namespace cochat::server
