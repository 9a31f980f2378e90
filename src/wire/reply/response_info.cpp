#include "wire/reply/response_info.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/headers.hpp"
#include "base/text.hpp"
#include "base/time.hpp"

namespace cochat {
namespace wire {
namespace {

using std::chrono::milliseconds;

// OpenAI's name, Anthropic's, Azure's and Amazon's.
constexpr std::array<std::string_view, 4> request_id_headers{"x-request-id", "request-id",
                                                             "apim-request-id", "x-amzn-requestid"};

/// Takes a number that is not negative from the front of `text`.
std::optional<double> take_number(std::string_view& text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || !(number >= 0)) return std::nullopt;
  text.remove_prefix(end - text.data());
  return std::min(number, 1e12);
}

std::optional<double> only_number(std::optional<std::string_view> text) {
  const std::optional<double> number = text ? take_number(*text) : std::nullopt;
  return number && text->empty() ? number : std::nullopt;
}

milliseconds to_milliseconds(double count) {
  return milliseconds(std::llround(std::min(count, 1e15)));
}

std::optional<milliseconds> requested_delay(const ResponseInfo& response,
                                            std::chrono::system_clock::time_point now) {
  if (const auto exact = only_number(response.header("retry-after-ms"))) {
    return to_milliseconds(*exact);
  }
  const std::optional<std::string_view> text = response.header("retry-after");
  if (const auto seconds = only_number(text)) return to_milliseconds(*seconds * 1000);
  const auto date = text ? parse_date(*text) : std::nullopt;
  if (!date) return std::nullopt;
  return std::max(*date - std::chrono::floor<milliseconds>(now), milliseconds(0));
}

/// Anthropic names the time of a reset, which is counted from the server's own clock if possible.
std::optional<milliseconds> time_to_reset(std::string_view text, const ResponseInfo& response) {
  if (const std::optional<milliseconds> span = parse_span(text)) return span;
  const auto reset = parse_date(text);
  if (!reset) return std::nullopt;
  const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  const auto sent = parse_date(response.header("date").value_or("")).value_or(now);
  return std::max<milliseconds>(*reset - sent, milliseconds(0));
}

Allowance allowance_of(const ResponseInfo& response, const std::string& unit) {
  const auto figure = [&](const std::string& name) {
    const auto usual = response.header("x-ratelimit-" + name + '-' + unit);
    return usual ? usual : response.header("anthropic-ratelimit-" + unit + '-' + name);
  };
  Allowance allowance;
  if (const auto limit = only_number(figure("limit"))) allowance.limit = std::llround(*limit);
  if (const auto remaining = only_number(figure("remaining"))) {
    allowance.remaining = std::llround(*remaining);
  }
  if (const auto reset = figure("reset")) allowance.reset = time_to_reset(*reset, response);
  return allowance;
}

}  // namespace

std::optional<milliseconds> parse_span(std::string_view text) {
  double total = 0;
  do {
    const std::optional<double> number = take_number(text);
    if (!number) return std::nullopt;
    const std::string_view unit = text.substr(0, text.find_first_of("0123456789"));
    text.remove_prefix(unit.size());
    double scale = unit.empty() || unit == "s" ? 1e3 : 0;
    if (unit == "ms") scale = 1;
    if (unit == "m") scale = 60e3;
    if (unit == "h") scale = 3600e3;
    if (scale == 0) return std::nullopt;
    total += *number * scale;
  } while (!text.empty());
  return to_milliseconds(total);
}

ResponseInfo describe_response(int status, Headers headers) {
  ResponseInfo response;
  response.status = status;
  response.headers = std::move(headers);
  for (const std::string_view name : request_id_headers) {
    if (response.request_id.empty())
      response.request_id = valid_utf8(response.header(name).value_or(""));
  }
  response.requests = allowance_of(response, "requests");
  response.tokens = allowance_of(response, "tokens");
  return response;
}

Error with_response(const Error& error, const ResponseInfo& response,
                    std::chrono::system_clock::time_point now) {
  ErrorDetails details = error.details();
  if (!response.request_id.empty()) details.request_id = response.request_id;
  if (const auto delay = requested_delay(response, now)) details.retry_after = delay;
  const std::string verdict = lower_case(response.header("x-should-retry").value_or(""));
  if (verdict == "false") details.retryable = false;
  if (verdict == "true" && error.kind() != ErrorKind::quota) details.retryable = true;
  return {error.kind(), error.what(), std::move(details)};
}

bool adds_to_error(std::string_view name) {
  const auto is_name = [&](std::string_view each) { return equal_in_any_case(name, each); };
  return std::ranges::any_of(request_id_headers, is_name) ||
         is_one_of_in_any_case(name, {"retry-after-ms", "retry-after", "x-should-retry"});
}

}  // namespace wire

std::optional<std::string_view> ResponseInfo::header(std::string_view name) const noexcept {
  return find_header(headers, name);
}

}  // namespace cochat
