#include "mcp/context.hpp"

#include "base/redaction.hpp"
#include "base/text.hpp"
#include "mcp/config/check.hpp"
#include "transport/url.hpp"

namespace cochat::mcp {
namespace {

std::vector<std::string> secrets_of(const ServerConfig& config) {
  Headers values = config.headers;
  values.insert(values.end(), config.env.begin(), config.env.end());
  if (!config.url.empty()) {
    const transport::Url url = transport::parse_url(config.url, "the url");
    for (auto& parameter : url.parameters()) values.push_back(std::move(parameter));
    values.emplace_back("Authorization", url.basic_credentials());
    values.emplace_back("password", url.password);
  }
  std::vector<std::string> secrets;
  for (const auto& [name, value] : values) {
    // Hiding a setting such as "1" or "true" would only garble a server's words.
    if (value.size() < 8 && !is_secret_name(name)) continue;
    secrets.push_back(without_scheme(std::string(trimmed(value))));
  }
  return secrets;
}

/// A reader of a pipe has no caller to throw to.
template <class Callback, class... Arguments>
void tell(const Callback& callback, const Arguments&... arguments) noexcept try {
  callback(arguments...);
} catch (...) {
  // It is ignored.
}

}  // namespace

Context::Context(const asio::any_io_executor& executor, ServerConfig config,
                 std::shared_ptr<const Options> options)
    : config(std::move(config)),
      options(std::move(options)),
      executor(executor),
      serial(async::with_new_lock(executor)),
      secrets_(secrets_of(this->config)) {}

std::string Context::redact(std::string_view text) const {
  return redact_secrets(redact_known_shapes(valid_utf8(text)), secrets_);
}

Error Context::explain(const Error& error) const {
  const Error safe = redact_secrets(error, secrets_);
  return {safe.kind(), about(config.name, safe.what()), safe.details()};
}

void Context::warn(std::string_view text) const {
  if (options->on_warning) tell(options->on_warning, about(config.name, redact(text)));
}

void Context::log(std::string_view line) const {
  if (options->on_log) tell(options->on_log, config.name, redact(excerpt(line, 16384)));
}

void Context::trace(bool is_sent, std::string_view json) const {
  if (options->on_message) tell(options->on_message, config.name, is_sent, redact(json));
}

}  // namespace cochat::mcp
