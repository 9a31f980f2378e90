#include "cli/relay/config_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <cochat/json.hpp>
#include <cochat/shared_key.hpp>
#include <cochat/text.hpp>
#include <cstdlib>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include "cli/common/input.hpp"
#include "cli/relay/setting.hpp"
#include "platform/environment.hpp"

namespace cochat::cli {
namespace {

/// `config` with none of the environment's credentials.
ClientConfig for_any_provider(ClientConfig config) {
  config.api = Api::chat_completions;
  config.api_key = config.bearer_token = config.model = config.organization = config.project = "";
  config.cloud_account = CloudAccount();
  config.base_url.clear();
  return config;
}

void refuse_secret_headers(const Headers& of_flags) {
  for (const auto& [name, value] : of_flags) {
    if (!is_secret_name(name)) continue;
    throw UsageError(fmt::format(
        "--header {} would go to every upstream; put the key in an environment variable, and that "
        R"(variable's name in one upstream's "key_env", or in its "headers_env": {{"{}": "VARIABLE"}})",
        name, name));
  }
}

std::string secret_named_by(const Setting& setting) {
  const std::string name = setting.text();
  const std::optional<std::string> key = platform::variable(name);
  if (key && !boost::all(*key, boost::is_space())) return *key;
  // Anything but the usual form of a name may be the key itself.
  if (boost::all(name, boost::is_upper() || boost::is_digit() || boost::is_any_of("_"))) {
    setting.refuse("the environment variable " + name + (key ? " is empty" : " is not set"));
  }
  if (name.starts_with('$')) setting.refuse("must be a variable's name, with no $");
  setting.refuse(
      "no environment variable has that name; put the key in an environment variable, and that "
      "variable's name here");
}

std::string url_without_key(const Setting& setting) {
  std::string url = setting.text();
  const std::size_t host = url.find("://");
  if (host == std::string::npos) setting.refuse("must start with http:// or https://");
  bool has_key = url.find('@') < url.find_first_of("/?", host + 3);
  for (std::size_t at = url.find('?'); at != std::string::npos; at = url.find('&', at + 1)) {
    const std::size_t end = url.find_first_of("=&", at + 1);
    if (end == std::string::npos || url[end] != '=') continue;
    const std::string name = url.substr(at + 1, end - at - 1);
    if (!is_secret_name(name)) continue;
    // `key_env` can stand in for a key, but a signature or a gateway's token has no other place.
    has_key = has_key || boost::iends_with(name, "key");
    if (!has_key) setting.warn("its parameter " + name + " may be a secret; keep the file private");
  }
  if (has_key) setting.refuse("has a password or a key; " + std::string(key_advice));
  return url;
}

/// The environment gives the project and region that the file does not, and AWS's keys.
CloudAccount read_account(const Setting& upstream, const ClientConfig& config) {
  const auto cloud = upstream.find("cloud");
  CloudAccount account;
  if (cloud)
    account = ClientConfig::from_env_for(config.api, "", cloud->as(cloud_named)).cloud_account;
  account.endpoint = config.base_url;
  account.bearer_token = account.api_version = "";
  if (account.cloud != Cloud::bedrock) account.api_key.clear();
  for (const auto& [name, value] :
       {std::pair{"project", &account.project}, {"region", &account.region}}) {
    const auto setting = upstream.find(name);
    if (!setting) continue;
    if (account.cloud == Cloud::none) setting->refuse("needs a \"cloud\"");
    *value = setting->text();
  }
  return account;
}

ClientConfig read_upstream(const Setting& upstream, ClientConfig config) {
  upstream.allow({"base_url", "api", "cloud", "project", "region", "key_env", "key_command",
                  "headers_env", "drop"});
  if (const auto url = upstream.find("base_url")) config.base_url = url_without_key(*url);
  if (const auto api = upstream.find("api")) config.api = api->as(api_named);
  config.cloud_account = read_account(upstream, config);
  const Cloud cloud = config.cloud_account.cloud;
  if (cloud == Cloud::none || cloud == Cloud::azure) upstream.at("base_url");
  config.api_key_source = "the upstream's key_env";
  if (cloud != Cloud::none) config.api_key_source += " or key_command";
  if (cloud == Cloud::bedrock)
    config.api_key_source += ", or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY";
  if (const auto variable = upstream.find("key_env")) {
    config.api_key = secret_named_by(*variable);
    config.api_key_source = variable->text();
  }
  if (const auto command = upstream.find("key_command")) {
    if (!config.api_key.empty()) command->refuse("cannot stand beside \"key_env\"");
    config.api_key_provider = key_from_command(command->text());
    config.api_key_source = "the output of the upstream's key_command";
  }
  if (const auto headers = upstream.find("headers_env")) {
    if (config.api_key.empty()) config.api_key_source += " or headers_env";
    std::set<std::string> names;
    for (const auto& [name, variable] : headers->members()) {
      if (!names.insert(boost::to_lower_copy(name)).second) variable.refuse("is there twice");
      config.secret_headers.emplace_back(name, boost::trim_copy(secret_named_by(variable)));
    }
  }
  if (const auto drop = upstream.find("drop")) {
    for (const Setting& name : drop->items()) config.drop_unsupported.push_back(name.text());
  }
  return config;
}

std::vector<RouterConfig::Route> read_routes(const Setting& model,
                                             const std::map<std::string, ClientConfig>& upstreams) {
  std::vector<RouterConfig::Route> routes;
  for (const Setting& item : model.items()) {
    item.allow({"upstream", "model", "tier", "context", "embedding_model"});
    RouterConfig::Route& route = routes.emplace_back(item.at("upstream").text());
    if (!upstreams.contains(route.upstream)) {
      item.at("upstream").refuse('"' + route.upstream + "\" is not among the upstreams");
    }
    if (const auto sent = item.find("model")) route.model = sent->text();
    if (const auto tier = item.find("tier")) route.tier = tier->count();
    if (const auto context = item.find("context")) route.context = context->count();
    if (const auto vectors = item.find("embedding_model")) route.embedding_model = vectors->text();
  }
  if (routes.empty()) model.refuse("is empty");
  return routes;
}

ServerCaller read_caller(const std::string& name, const Setting& setting,
                         const std::function<bool(const std::string&)>& is_served) {
  setting.allow({"key_env", "key_sha256", "models", "rpm"});
  ServerCaller caller(name);
  const auto variable = setting.find("key_env");
  const auto digest = setting.find("key_sha256");
  if (variable.has_value() == digest.has_value())
    setting.refuse(R"(needs either "key_env" or "key_sha256")");
  if (variable) caller.key = secret_named_by(*variable);
  if (digest) caller.key_sha256 = digest->text();
  if (const auto rpm = setting.find("rpm")) caller.rpm = rpm->count(1);
  if (const auto models = setting.find("models")) {
    for (const Setting& model : models->items()) {
      if (model.text().find('*') != std::string::npos)
        model.refuse(R"(must be a whole name; to allow all models, leave "models" out)");
      // The 404 for a name that is not served lists all that are.
      if (is_served(model.text())) {
        caller.models.push_back(model.text());
      } else {
        model.warn("no such model is served");
      }
    }
    if (caller.models.empty())
      models->refuse("has no model that is served; to allow all, leave it out");
  }
  return caller;
}

}  // namespace

RelayConfig read_config(const std::string& path, ClientConfig common,
                        const std::map<std::string, std::string>& aliases) {
  common = for_any_provider(std::move(common));
  RelayConfig all;
  all.routing.max_retries = common.max_retries;
  all.routing.total_timeout = common.timeouts.total;
  reading(path, [&] {
    const std::string text = decode_text(read_input(path));
    const boost::json::value json = parse_json(text);
    refuse_repeated_names(text);
    const Setting top(json, "", all.warnings);
    top.allow({"upstreams", "models", "callers"});
    for (const auto& [name, upstream] : top.at("upstreams").members()) {
      all.upstreams[name] = read_upstream(upstream, common);
    }
    if (const auto models = top.find("models")) {
      for (const auto& [name, model] : models->members()) {
        all.routing.models[name] = read_routes(model, all.upstreams);
      }
    }
    const auto is_served = [&, &models = all.routing.models](const std::string& name) {
      return models.empty() || models.contains("*") || models.contains(name) ||
             aliases.contains(name);
    };
    if (const auto callers = top.find("callers")) {
      for (const auto& [name, caller] : callers->members())
        all.callers.push_back(read_caller(name, caller, is_served));
    }
  });
  refuse_secret_headers(common.headers);
  return all;
}

}  // namespace cochat::cli
