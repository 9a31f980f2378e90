#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/json/value.hpp>
#include <cochat/error.hpp>
#include <cochat/headers.hpp>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cli/common/json_text.hpp"

namespace cochat::cli {

inline constexpr std::string_view key_advice =
    "put the key in an environment variable, and that variable's name in \"key_env\"";

/// A value of the file, with its place there for messages.
class Setting {
 public:
  Setting(const boost::json::value& value, std::string place, std::vector<std::string>& warnings)
      : value_(&value), place_(std::move(place)), warnings_(&warnings) {}

  [[noreturn]] void refuse(std::string_view cause) const {
    throw Error(ErrorKind::invalid_request,
                (place_.empty() ? "" : place_ + ": ") + std::string(cause));
  }

  void warn(const std::string& cause) const { warnings_->push_back(place_ + ": " + cause); }

  std::vector<std::pair<std::string, Setting>> members() const {
    if (!value_->is_object()) refuse("must be an object");
    std::vector<std::pair<std::string, Setting>> members;
    for (const auto& member : value_->get_object()) {
      const std::string name = member.key();
      if (name.empty()) refuse("has a member with no name");
      members.emplace_back(name, *find(name));
    }
    if (members.empty()) refuse("is empty");
    return members;
  }
  /// Makes sure that it is an object with no other members.
  void allow(std::initializer_list<std::string_view> known) const {
    for (const auto& [name, member] : members()) {
      if (std::ranges::find(known, name) != known.end()) continue;
      const std::string advice =
          is_secret_name(name) ? "; if it is a key, " + std::string(key_advice) : "";
      member.refuse(fmt::format("unknown member; the known ones are {}{}",
                                fmt::join(known.begin(), known.end(), ", "), advice));
    }
  }
  std::optional<Setting> find(const std::string& name) const {
    const boost::json::value* member = value_->get_object().if_contains(name);
    if (member == nullptr) return std::nullopt;
    return Setting(*member, place_.empty() ? name : place_ + '.' + name, *warnings_);
  }
  Setting at(const std::string& name) const {
    const std::optional<Setting> member = find(name);
    if (!member) refuse('"' + name + "\" is missing");
    return *member;
  }
  std::vector<Setting> items() const {
    if (!value_->is_array()) refuse("must be a list, in [ ]");
    std::vector<Setting> items;
    for (const boost::json::value& item : value_->get_array()) {
      items.emplace_back(item, fmt::format("{}[{}]", place_, items.size()), *warnings_);
    }
    return items;
  }
  std::string text() const {
    if (!value_->is_string() || value_->get_string().empty()) refuse("must be a text, not empty");
    return std::string(value_->get_string());
  }
  /// What `named` makes of its text.
  template <class Value>
  Value as(Value (*named)(std::string_view)) const {
    const std::string name = text();
    try {
      return named(name);
    } catch (const Error& error) {
      refuse(error.what());
    }
  }
  int count(int least = 0) const {
    boost::system::error_code error;
    const int number = value_->to_number<int>(error);
    if (error || number < least)
      refuse(fmt::format("must be a whole number, {} or more, without quotes", least));
    return number;
  }

 private:
  const boost::json::value* value_;
  std::string place_;
  std::vector<std::string>* warnings_;
};

/// The parser keeps only the last of two members with one name. `json` is valid.
inline void refuse_repeated_names(std::string_view json) {
  std::vector<std::set<std::string_view>> open_objects;
  std::string_view last_string;
  for (std::size_t at = 0; at < json.size(); ++at) {
    if (json[at] == '"') {
      last_string = json.substr(at, json_string_size(json.substr(at)));
      at += last_string.size() - 1;
    } else if (json[at] == '{') {
      open_objects.emplace_back();
    } else if (json[at] == '}') {
      open_objects.pop_back();
    } else if (json[at] == ':' && !open_objects.back().insert(last_string).second) {
      const auto line = std::ranges::count(json.substr(0, at), '\n') + 1;
      throw Error(ErrorKind::invalid_request,
                  fmt::format("line {}: {} is there twice", line, last_string));
    }
  }
}

}  // namespace cochat::cli
