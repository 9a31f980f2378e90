#include <boost/json/basic_parser_impl.hpp>
#include <charconv>
#include <cochat/error.hpp>
#include <cochat/limits.hpp>
#include <cochat/partial_json.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "base/errors.hpp"
#include "base/json_access.hpp"
#include "values/json_unwrapper.hpp"

namespace cochat {
namespace {

/// A handler for `json::basic_parser` that puts each value in its place as it begins.
class GrowingValue {
 public:
  using Text = json::string_view;
  using Failure = boost::system::error_code;
  static constexpr std::size_t max_object_size = json::object::max_size();
  static constexpr std::size_t max_array_size = json::array::max_size();
  static constexpr std::size_t max_key_size = json::string::max_size();
  static constexpr std::size_t max_string_size = json::string::max_size();

  const json::value& root() const noexcept { return root_; }

  static bool on_document_begin(Failure&) { return true; }
  static bool on_document_end(Failure&) { return true; }
  static bool on_comment_part(Text, Failure&) { return true; }
  static bool on_comment(Text, Failure&) { return true; }

  bool on_object_begin(Failure&) { return open(json::object()); }
  bool on_object_end(std::size_t, Failure&) { return close(); }
  bool on_array_begin(Failure&) { return open(json::array()); }
  bool on_array_end(std::size_t, Failure&) { return close(); }
  bool on_key_part(Text part, std::size_t, Failure&) { return append(key_, part); }
  bool on_key(Text part, std::size_t, Failure&) { return append(key_, part); }

  bool on_string_part(Text part, std::size_t, Failure&) {
    if (open_.empty() || !open_.back()->is_string()) open(json::string());
    return append(open_.back()->get_string(), part);
  }
  bool on_string(Text part, std::size_t size, Failure& failure) {
    return on_string_part(part, size, failure) && close();
  }

  bool on_number_part(Text part, Failure&) { return append(number_, part); }
  bool on_int64(std::int64_t number, Text, Failure&) { return add(number); }
  bool on_uint64(std::uint64_t number, Text, Failure&) { return add(number); }
  bool on_double(double number, Text part, Failure&) {
    // The last digit of Boost.JSON's own result depends on where the pieces end.
    append(number_, part);
    std::from_chars(number_.data(), number_.data() + number_.size(), number);
    return add(number);
  }
  bool on_bool(bool truth, Failure&) { return add(truth); }
  bool on_null(Failure&) { return add(nullptr); }

 private:
  template <class String>
  static bool append(String& text, Text part) {
    text.append(part.data(), part.data() + part.size());
    return true;
  }

  bool open(json::value value) {
    json::value* place = &root_;
    if (!open_.empty() && open_.back()->is_array()) {
      place = &open_.back()->get_array().emplace_back(nullptr);
    } else if (!open_.empty()) {
      place = &open_.back()->get_object()[key_];
      key_.clear();
    }
    *place = std::move(value);
    open_.push_back(place);
    return true;
  }
  bool close() {
    open_.pop_back();
    return true;
  }
  bool add(json::value value) {
    number_.clear();
    return open(std::move(value)) && close();
  }

  json::value root_;
  // Only the last of these grows, so the others do not move.
  std::vector<json::value*> open_;
  std::string key_;
  std::string number_;
};

json::parse_options partial_options() {
  json::parse_options options;
  options.max_depth = Limits().json_depth;
  return options;
}

}  // namespace

class PartialJson::Parser {
 public:
  explicit Parser(bool is_answer) {
    if (is_answer) unwrapper_.emplace();
  }

  bool write(std::string_view piece, bool is_more_coming) {
    const std::string unwrapped = unwrapper_ ? unwrapper_->add(piece) : "";
    if (unwrapper_) piece = unwrapped;
    if (piece.empty() && is_more_coming) return !has_failed_;
    if (!has_failed_ && !json_.done()) {
      boost::system::error_code error;
      piece.remove_prefix(json_.write_some(is_more_coming, piece.data(), piece.size(), error));
      has_failed_ = error.failed();
    }
    has_failed_ = has_failed_ || piece.find_first_not_of(" \t\r\n") != piece.npos;
    return !has_failed_;
  }
  const json::value& value() const noexcept { return json_.handler().root(); }
  bool has_failed() const noexcept { return has_failed_; }

 private:
  json::basic_parser<GrowingValue> json_{partial_options()};
  std::optional<values::JsonUnwrapper> unwrapper_;
  bool has_failed_ = false;
};

PartialJson::PartialJson() : PartialJson(false) {}
PartialJson::PartialJson(bool is_answer) : parser_(std::make_unique<Parser>(is_answer)) {}
PartialJson::PartialJson(PartialJson&&) noexcept = default;
PartialJson& PartialJson::operator=(PartialJson&&) noexcept = default;
PartialJson::~PartialJson() = default;

bool PartialJson::write(std::string_view piece) {
  return piece.empty() ? !failed() : parser_->write(piece, true);
}

bool PartialJson::finish() { return parser_->write("", false); }

const json::value& PartialJson::value() const noexcept { return parser_->value(); }

bool PartialJson::failed() const noexcept { return parser_->has_failed(); }

std::span<const PartialJson> PartialAnswer::arguments() const noexcept { return arguments_; }

void PartialAnswer::add(const ChatChunk& chunk) {
  content_.write(chunk.text());
  for (const ToolCallDelta& call : chunk.tool_calls()) {
    if (call.index < 0 || call.index > std::ssize(arguments_)) {
      throw reply_error("a tool call's index leaves a gap");
    }
    if (call.index == std::ssize(arguments_)) arguments_.emplace_back();
    arguments_[call.index].write(call.arguments);
  }
  for (const TurnItem& item : chunk.items()) {
    if (item.is_withdrawn && item.kind == TurnItem::Kind::call && !arguments_.empty())
      arguments_.pop_back();
    if (item.is_withdrawn && item.kind == TurnItem::Kind::text && item.begin == 0)
      content_ = PartialJson(true);
  }
}

}  // namespace cochat
