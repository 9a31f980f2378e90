#include "batch/result_line.hpp"

#include <algorithm>
#include <array>
#include <boost/json/parse.hpp>
#include <charconv>
#include <cochat/json.hpp>
#include <cochat/limits.hpp>

#include "base/errors.hpp"
#include "base/hash.hpp"
#include "base/json_access.hpp"
#include "base/json_writer.hpp"
#include "values/finish_reasons.hpp"

namespace cochat::batching {
namespace {

constexpr int result_format = 1;
constexpr std::string_view result_start = R"({"id":"batch_req_)";

std::string hash_digits(std::uint64_t hash) {
  std::array<char, 16> digits{};
  char* end = std::to_chars(digits.data(), digits.data() + digits.size(), hash, 16).ptr;
  return std::string(digits.data() + digits.size() - end, '0').append(digits.data(), end);
}

void write_error_body(JsonWriter body, const Error& error) {
  const auto if_any = [](const std::string& text) {
    return text.empty() ? std::nullopt : std::optional<std::string_view>(text);
  };
  JsonWriter object = body.open("error");
  object.add("message", error.what());
  object.add_or_null("type", if_any(error.details().provider_type));
  object.add_or_null("param", if_any(error.details().param));
  object.add_or_null("code", if_any(error.details().provider_code));
  object.close();
  body.close();
}

void add_response(std::string& out, JsonWriter& line, const BatchResult& result) {
  const Error* error = result.answer() == nullptr ? result.error() : nullptr;
  if (error != nullptr && error->status() < 300) return line.add("response", nullptr);
  JsonWriter response = line.open("response");
  response.add("status_code", error != nullptr ? error->status() : 200);
  response.add("request_id", result.request_id());
  if (error != nullptr) {
    write_error_body(response.open("body"), *error);
  } else if (response.key("body")) {
    out += to_json(*result.answer());
  }
  response.close();
}

/// Null if `text` is not JSON. An answer may nest deeper than a request that `parse_json()` reads.
json::value parse_stored(std::string_view text) {
  json::parse_options options;
  options.max_depth = 2 * Limits().json_depth;
  boost::system::error_code ignored;
  return json::parse(text, ignored, {}, options);
}

}  // namespace

std::string format_result_line(const BatchResult& result, std::string_view custom_id,
                               std::uint64_t request_hash) {
  std::string out;
  JsonWriter line(out);
  line.add("id", "batch_req_" + hash_digits(request_hash ^ stable_hash(custom_id)));
  line.add("custom_id", custom_id);
  add_response(out, line, result);
  if (const Error* error = result.error()) {
    JsonWriter failure = line.open("error");
    failure.add("code", to_string(error->kind()));
    failure.add("message", error->what());
    failure.close();
  } else {
    line.add("error", nullptr);
  }
  JsonWriter own = line.open("cochat");
  own.add("format", result_format);
  own.add("request_hash", hash_digits(request_hash));
  own.close();
  line.close();
  return out;
}

ResultLine parse_result_line(std::string_view text) {
  const json::value json = parse_stored(text);
  const auto at = [&json](std::string_view pointer) {
    boost::system::error_code ignored;
    const json::value* found = json.find_pointer(pointer, ignored);
    return found != nullptr ? *found : json::value();
  };
  const json::value format = at("/cochat/format");
  if (format.is_int64() && format != result_format) {
    throw request_error("has format " + to_json(format) +
                        ", which this version of cochat cannot read");
  }
  const json::value id = at("/custom_id");
  const json::value hash = at("/cochat/request_hash");
  if (!format.is_int64() || !id.is_string() || !hash.is_string()) {
    throw request_error("is not a result that cochat wrote");
  }
  ResultLine line;
  line.custom_id = std::string(id.get_string());
  std::from_chars(hash.get_string().begin(), hash.get_string().end(), line.request_hash, 16);
  line.has_answer = at("/response/status_code") == 200;
  line.succeeded = line.has_answer && at("/error").is_null();
  const json::value* choices = member(member(member(&json, "response"), "body"), "choices");
  line.is_cut_off = std::ranges::any_of(items_of(choices), [](const json::value& choice) {
    return values::finish_class(text_of(member(&choice, "finish_reason"))) ==
           values::FinishClass::cut;
  });
  return line;
}

std::string with_custom_id(std::string_view text, std::string_view custom_id) {
  json::value line = parse_stored(text);
  line.at("custom_id") = custom_id;
  return to_json(line);
}

bool is_torn_result_line(std::string_view text) {
  // After a power cut, a file system may give zeros for what it had not yet stored.
  const std::string_view start = text.substr(0, text.find('\0')).substr(0, result_start.size());
  const bool is_only_zeros = text.find_first_not_of('\0') == std::string_view::npos;
  return (is_only_zeros || (!start.empty() && result_start.starts_with(start))) &&
         parse_stored(text).is_null();
}

}  // namespace cochat::batching
