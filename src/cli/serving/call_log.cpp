#include "cli/serving/call_log.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <cmath>
#include <cochat/json.hpp>
#include <cochat/text.hpp>
#include <condition_variable>
#include <ctime>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "platform/console.hpp"

namespace cochat::cli {
namespace {

/// A name from a caller or a provider, of a length that a log can bear.
std::string logged_name(std::string_view name) { return printable(name.substr(0, 128)); }

double logged_ms(std::chrono::nanoseconds time) {
  return std::round(std::chrono::duration<double, std::micro>(time).count()) / 1000;
}

/// Whether the message is cochat's own. A provider's may quote the prompt.
bool has_own_words(const Error& error) {
  using enum ErrorKind;
  const ErrorDetails& details = error.details();
  if (details.is_local || !details.routes.empty()) return true;
  if (error.kind() == timeout) return details.timeout || !error.was_sent();
  return error.kind() == connection || error.kind() == tls || error.kind() == limit ||
         (!error.was_sent() && details.body.empty());
}

/// The message of `error`, or nothing if a provider may have written it. The same goes for each
/// route that a router's error lists after a semicolon, and for the refusals that led to an
/// attempt.
std::string own_part(const Error& error) {
  if (!has_own_words(error)) return "";
  std::string message = error.what();
  message = message.substr(0, message.find(error.details().routes.empty() ? " (sent " : ";"));
  for (const auto& [route, failure] : error.details().routes) {
    const std::string words = own_part(failure);
    message += fmt::format("; {}: {}{}{}", route, to_string(failure.kind()),
                           words.empty() ? "" : ": ", words);
  }
  return message;
}

void add_error(boost::json::object& entry, const Error& error) {
  entry["error"] = to_string(error.kind());
  if (const std::string words = own_part(error); !words.empty())
    entry["message"] = printable(words);
}

boost::json::array attempts_entry(const std::vector<RouteFailure>& attempts) {
  boost::json::array entries;
  for (const auto& [upstream, error] : attempts) {
    boost::json::object entry{{"upstream", logged_name(upstream)}};
    if (error.status() != 0) entry["status"] = error.status();
    add_error(entry, error);
    entries.push_back(std::move(entry));
  }
  return entries;
}

boost::json::object log_entry(const ServedCall& call, std::optional<double> cost) {
  boost::json::object entry;
  const auto add_name = [&entry](std::string_view key, std::string_view name) {
    if (!name.empty()) entry[key] = logged_name(name);
  };
  const auto add_number = [&entry](std::string_view key, const auto& number) {
    if (number) entry[key] = *number;
  };
  entry["time"] = fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)));
  entry["peer"] = call.peer;
  add_name("caller", call.caller);
  add_name("route", call.route);
  if (call.route.empty()) add_name("path", call.path);
  add_name("model", call.model);
  if (call.sent_model != call.model) add_name("sent_model", call.sent_model);
  add_name("upstream", call.end.upstream);
  if (call.status != 0) entry["status"] = call.status;
  entry["outcome"] = to_string(call.end.outcome);
  if (call.end.outcome == Outcome::cancelled) entry["chunks"] = call.chunks;
  if (call.end.error) add_error(entry, *call.end.error);
  if (!call.failed_attempts.empty())
    entry["failed_attempts"] = attempts_entry(call.failed_attempts);
  if (call.first_token) entry["ttft_ms"] = logged_ms(*call.first_token);
  entry["duration_ms"] = logged_ms(call.duration);
  if (const std::optional<Usage>& usage = call.end.usage) {
    add_number("prompt_tokens", usage->prompt_tokens);
    add_number("cached_tokens", usage->cached_tokens);
    add_number("output_tokens", usage->output_tokens());
    if (usage->is_estimated) entry["estimated"] = true;
  }
  if (cost) entry["cost_usd"] = std::round(*cost * 1e12) / 1e12;  // Without a binary tail.
  if (!call.end.dropped.empty()) {
    boost::json::array& names = entry["dropped"].emplace_array();
    for (const std::string& name : call.end.dropped) names.emplace_back(logged_name(name));
  }
  add_name("request_id", call.request_id);
  add_name("caller_request_id", call.caller_request_id);
  return entry;
}

}  // namespace

struct CallLog::Queue {
  static constexpr std::size_t max_bytes = std::size_t{4} << 20;

  void write_until_closed() {
    std::unique_lock lock(mutex);
    while (true) {
      changed.wait(lock, [this] { return !lines.empty() || is_closed; });
      if (lines.empty()) break;
      std::string batch = std::exchange(lines, {});
      if (dropped > 0)
        batch += fmt::format("{{\"dropped_lines\":{}}}\n", std::exchange(dropped, 0));
      lock.unlock();
      (void)platform::write_all(stderr, batch, [] { return false; });
      lock.lock();
    }
    is_written = true;
    changed.notify_all();
  }

  std::mutex mutex;
  std::condition_variable changed;
  std::string lines;
  std::size_t dropped = 0;
  bool is_closed = false;
  bool is_written = false;
};

CallLog::CallLog()
    : queue_(std::make_shared<Queue>()),
      writer_([queue = queue_] { queue->write_until_closed(); }) {}

CallLog::~CallLog() {
  std::unique_lock lock(queue_->mutex);
  queue_->is_closed = true;
  queue_->changed.notify_all();
  const bool is_written = queue_->changed.wait_for(lock, std::chrono::seconds(2),
                                                   [this] { return queue_->is_written; });
  lock.unlock();
  is_written ? writer_.join() : writer_.detach();
}

void CallLog::add(const ServedCall& call, std::optional<double> cost) const {
  add(log_entry(call, cost));
}

void CallLog::add(boost::json::object entry) const {
  const std::string line = to_json(boost::json::value(std::move(entry))) + '\n';
  const std::lock_guard lock(queue_->mutex);
  if (queue_->lines.size() < Queue::max_bytes) {
    queue_->lines += line;
  } else {
    ++queue_->dropped;
  }
  queue_->changed.notify_all();
}

}  // namespace cochat::cli
