#pragma once

#include <cochat/api.hpp>
#include <memory>
#include <optional>
#include <string>
#include <utility>

namespace cochat {

namespace detail {
struct Source;
}

/// The JSON that a request or message was read from. While the value is unchanged, the same dialect
/// sends that JSON as it came. Assign `{}` to have it written in cochat's usual way. Copies share
/// the JSON, and comparing values ignores it.
class JsonSource {
 public:
  /// The source of a value that was not read from JSON.
  JsonSource() = default;
  /// For cochat's own use.
  explicit JsonSource(std::shared_ptr<detail::Source> source) : source_(std::move(source)) {}

  /// The dialect of the JSON, if there is any.
  std::optional<Api> api() const noexcept;
  /// The JSON as text, or empty. That of a request is an object without the conversation. That of a
  /// message is an array of what it came in, unless that held cochat's own wrappers or ids.
  std::string json() const;
  /// For cochat's own use.
  detail::Source* get() const noexcept { return source_.get(); }

  /// Is always true.
  friend bool operator==(const JsonSource&, const JsonSource&) noexcept { return true; }

 private:
  std::shared_ptr<detail::Source> source_;
};

}  // namespace cochat
