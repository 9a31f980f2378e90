#pragma once

#include <cochat/error.hpp>
#include <cochat/limits.hpp>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "base/errors.hpp"
#include "base/json_node.hpp"
#include "wire/reply/reply_json.hpp"

namespace cochat::wire {

/// What `ReplyDecoder` is for chunks, for a reply that is one value.
template <class Value>
class BodyDecoder {
 public:
  using Decode = std::function<Value(const JsonNode& body)>;

  BodyDecoder(Decode decode, const Limits& limits, const std::shared_ptr<MemoryAccount>& account)
      : decode_(std::move(decode)), limits_(limits), held_(account), decoded_(account) {}

  bool next(std::string_view& input, Value& out) {
    if (input.size() > limits_.event_bytes - body_.size()) {
      throw limit_error("the reply", "event_bytes", limits_.event_bytes);
    }
    held_.resize(2 * (body_.size() + input.size()));
    body_ += std::exchange(input, {});
    if (!has_ended_ || is_complete_) return false;
    out = decode_(ReplyJson(body_, limits_, &decoded_).value());
    is_complete_ = true;
    return true;
  }

  void end(const std::optional<Error>& failure) {
    if (failure) throw Error(*failure);
    has_ended_ = true;
  }

  bool is_complete() const noexcept { return is_complete_; }

 private:
  Decode decode_;
  Limits limits_;
  Reservation held_;
  Reservation decoded_;
  std::string body_;
  bool has_ended_ = false;
  bool is_complete_ = false;
};

}  // namespace cochat::wire
