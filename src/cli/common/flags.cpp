#include "cli/common/flags.hpp"

#include <cochat/schema.hpp>
#include <filesystem>
#include <limits>

#include "cli/common/input.hpp"
#include "platform/path.hpp"

namespace cochat::cli {
namespace {

/// The file has a JSON Schema, or OpenAI's wrapper of one.
ResponseFormat read_schema(const std::string& path) {
  const boost::json::value json = read_json_input(path);
  if (!json.is_object()) throw UsageError(path + ": a JSON Schema must be an object");
  const boost::json::value* inner = json.get_object().if_contains("json_schema");
  boost::json::object wrapper =
      (inner != nullptr && inner->is_object() ? *inner : json).get_object();
  const bool is_wrapped = wrapper["schema"].is_object();
  ResponseFormat format("answer", (is_wrapped ? wrapper["schema"] : json).get_object());
  format.strict = can_be_strict(format.schema);
  if (!is_wrapped) return format;

  if (wrapper["name"].is_string()) format.name = wrapper["name"].get_string();
  if (wrapper["description"].is_string()) format.description = wrapper["description"].get_string();
  if (wrapper["strict"].is_bool()) format.strict = wrapper["strict"].get_bool();
  return format;
}

}  // namespace

CLI::Option* add_count(CLI::App& command, const std::string& name, std::size_t& count, int least,
                       const std::string& help) {
  const auto store = [&count, name, least](std::int64_t number) {
    if (number < least)
      throw CLI::ValidationError(name, "must be at least " + std::to_string(least));
    count = number;
  };
  return command.add_option_function<std::int64_t>(name, store, help)->type_name("N");
}

CLI::Option* add_rate(CLI::App& command, const std::string& name, std::optional<double>& rate,
                      const std::string& help) {
  const auto store = [&rate, name](double number) {
    if (!std::isfinite(number) || number <= 0) throw CLI::ValidationError(name, "must be above 0");
    rate = number;
  };
  return command.add_option_function<double>(name, store, help)->type_name("N");
}

void PricesFlag::add_to(CLI::App& command) {
  command.add_option("--prices", path, "More prices, in the format of LiteLLM's price file")
      ->type_name("FILE");
  command.add_option("--price-provider", provider, "Whose prices in that file count, such as groq")
      ->type_name("NAME");
}

PriceTable PricesFlag::table() const {
  PriceTable prices = PriceTable::built_in();
  prices.set_provider(provider);
  if (path) {
    const boost::json::value json = read_json_input(*path);
    reading(*path, [&] { return prices.add_litellm(json); });
  }
  return prices;
}

void RequestFlags::add_to(CLI::App& command) {
  command.add_option("--system", system, "Instructions for the model");
  command.add_option("--max-tokens", max_tokens, "The most tokens to generate")
      ->check(CLI::Range(1, std::numeric_limits<int>::max()).description(""));
  command.add_option("--temperature", temperature, "Higher is more random");
  command.add_option("--seed", seed, "Makes the answer repeatable, where the server can");
  command.add_option("--reasoning-effort", reasoning_effort,
                     "How much the model thinks, such as none, low or high");
  command.add_option("--schema", schema_file, "A JSON Schema for the answer")->type_name("FILE");
  command.add_option("--encoding", encoding, "Of input that is not UTF-8, such as windows-1252")
      ->type_name("NAME");
}

void RequestFlags::apply_to(ChatRequest& request) const {
  // A member in `extra`, of a form that cochat does not model, would replace the flag's.
  const auto set = [&](auto& member, const auto& value, std::initializer_list<const char*> names) {
    member = value;
    for (const char* name : names) request.extra.erase(name);
  };
  if (schema_file) set(request.response_format, read_schema(*schema_file), {"response_format"});
  if (max_tokens) set(request.max_tokens, max_tokens, {"max_tokens", "max_completion_tokens"});
  if (temperature) set(request.temperature, temperature, {"temperature"});
  if (seed) set(request.seed, seed, {"seed"});
  if (reasoning_effort) set(request.reasoning_effort, *reasoning_effort, {"reasoning_effort"});
}

void refuse_to_overwrite(const std::string& output, const std::optional<std::string>& kept,
                         const std::string& role) {
  std::error_code missing;
  if (kept && std::filesystem::equivalent(path_of(output), path_of(*kept), missing)) {
    throw UsageError(output + " is " + role + ", and would be overwritten");
  }
}

}  // namespace cochat::cli
