#pragma once

#include <boost/json/value.hpp>
#include <set>
#include <string>
#include <string_view>

#include "wire/turn/turn_builder.hpp"

namespace cochat::wire::gemini {

/// Builds the arguments of a call from Vertex's `partialArgs`, each of which puts a value at a JSON
/// path. Throws an `Error` of kind `malformed` or `limit`.
class StreamedArguments {
 public:
  /// `turn` counts what it holds, and must outlive it.
  explicit StreamedArguments(TurnBuilder& turn) : turn_(&turn) {}

  /// Takes the `args` and `partialArgs` of a `functionCall`.
  void add(const JsonNode& call);
  /// Takes a `stringValue`. If it `will_continue`, the next at its path is more of it.
  void add_text(std::string_view path, std::string_view piece, bool will_continue);
  bool is_in_text() const noexcept { return open_text_ != nullptr || !unfinished_.empty(); }
  /// The compact JSON. The next piece starts other arguments.
  std::string take();

 private:
  json::value& place_of(std::string_view path);
  void hold(std::size_t bytes);

  TurnBuilder* turn_;
  json::value arguments_ = json::object();
  std::string open_path_;
  json::string* open_text_ = nullptr;  // What is at that path.
  std::set<std::string> unfinished_;   // The paths of other texts that will continue.
  std::size_t held_bytes_ = 0;
};

}  // namespace cochat::wire::gemini
