#include "cli/serving/metrics.hpp"

#include <fmt/format.h>

#include <cochat/text.hpp>
#include <string_view>
#include <utility>

namespace cochat::cli {
namespace {

constexpr std::size_t max_learned_models = 100;
constexpr std::size_t max_learned_name = 128;

std::string label(std::string_view name, std::string_view value) {
  std::string text = std::string(name) + "=\"";
  for (const char c : printable(value)) {
    if (c == '\\' || c == '"' || c == '\n') text += '\\';
    text += c == '\n' ? 'n' : c;
  }
  return text + '"';
}

bool asks_a_model(const ServedCall& call) {
  if (call.status == 426) return false;  // It only asked for a WebSocket.
  return call.route == "/v1/chat/completions" || call.route == "/v1/responses" ||
         call.route == "/v1/messages" || call.route == "/v1/embeddings";
}

}  // namespace

void Metrics::know(const std::set<std::string>& models) {
  const std::lock_guard lock(mutex_);
  models_.insert(models.begin(), models.end());
}

void Metrics::Histogram::add(std::chrono::duration<double> time) {
  for (std::size_t i = 0; i < bounds.size(); ++i) within[i] += time.count() <= bounds[i] ? 1 : 0;
  ++count;
  sum += time.count();
}

std::string Metrics::model_label(const ServedCall& call) {
  if (call.end.outcome == Outcome::finished && learned_models_ < max_learned_models &&
      call.model.size() <= max_learned_name) {
    learned_models_ += models_.insert(call.model).second ? 1 : 0;
  }
  return label("model", call.model.empty() || models_.contains(call.model) ? call.model : "other");
}

void Metrics::add(const ServedCall& call, std::optional<double> cost) {
  if (!asks_a_model(call)) return;
  const std::lock_guard lock(mutex_);
  const std::string model = model_label(call) + ',';
  for (const auto& [upstream, error] : call.failed_attempts)
    ++failed_attempts_[model + label("upstream", upstream) + ',' +
                       label("kind", to_string(error.kind()))];
  const std::string route = model + label("upstream", call.end.upstream);
  const std::string labels =
      call.caller.empty() ? route : route + ',' + label("caller", call.caller);
  const auto with = [&labels](std::string_view name, std::string_view value) {
    return labels + ',' + label(name, value);
  };
  ++calls_[with("outcome", to_string(call.end.outcome))];
  if (call.end.error) ++errors_[with("kind", to_string(call.end.error->kind()))];
  if (call.first_token) first_token_[route].add(*call.first_token);
  if (call.end.outcome == Outcome::finished) duration_[route].add(call.duration);

  // A counter never falls, whatever an upstream reports.
  if (cost > 0) cost_[labels] += *cost;
  const auto add_tokens = [&](std::string_view kind, std::optional<std::int64_t> count) {
    if (count > 0) tokens_[with("kind", kind)] += static_cast<double>(*count);
  };
  if (const std::optional<Usage>& usage = call.end.usage) {
    add_tokens("prompt", usage->prompt_tokens);
    add_tokens("cached", usage->cached_tokens);
    add_tokens("output", usage->output_tokens());
  }
}

std::string Metrics::lines_of(const std::string& name, const Series<double>& series) {
  std::string lines;
  for (const auto& [labels, value] : series) {
    lines += fmt::format("{}{} {}\n", name, labels.empty() ? "" : '{' + labels + '}', value);
  }
  return lines;
}

std::string Metrics::lines_of(const std::string& name, const Series<Histogram>& series) {
  std::string lines;
  for (const auto& [labels, histogram] : series) {
    for (std::size_t i = 0; i < Histogram::bounds.size(); ++i) {
      lines += fmt::format("{}_bucket{{{},le=\"{}\"}} {}\n", name, labels, Histogram::bounds[i],
                           histogram.within[i]);
    }
    lines +=
        fmt::format("{0}_bucket{{{1},le=\"+Inf\"}} {2}\n{0}_sum{{{1}}} {3}\n{0}_count{{{1}}} {2}\n",
                    name, labels, histogram.count, histogram.sum);
  }
  return lines;
}

std::string Metrics::text(const ServerLoad& load) const {
  std::string text;
  const auto write = [&text](const std::string& name, std::string_view type, std::string_view help,
                             const auto& series) {
    text += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
    text += lines_of(name, series);
  };
  const auto now = [](std::size_t value) {
    return Series<double>{{"", static_cast<double>(value)}};
  };
  write("cochat_open_streams", "gauge", "Answers being written.", now(load.open_streams));
  write("cochat_memory_bytes", "gauge", "What counts against --max-memory.",
        now(load.memory_bytes));
  const std::lock_guard lock(mutex_);
  write("cochat_calls_total", "counter", "Calls that have ended.", calls_);
  write("cochat_errors_total", "counter", "Calls that failed.", errors_);
  write("cochat_failed_attempts_total", "counter", "Attempts that another followed.",
        failed_attempts_);
  write("cochat_tokens_total", "counter", "Tokens; the cached are among the prompt's.", tokens_);
  write("cochat_cost_usd_total", "counter", "The cost of calls whose price is known.", cost_);
  write("cochat_first_token_seconds", "histogram", "Time to the first output.", first_token_);
  write("cochat_call_duration_seconds", "histogram", "Time of finished calls.", duration_);
  return text;
}

}  // namespace cochat::cli
