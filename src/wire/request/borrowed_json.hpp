#pragma once

#include <boost/json/value.hpp>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace cochat::wire {

/// A JSON object whose one large member stays where it is, in a request, until it is written.
struct BorrowedJson {
  /// Text that is valid JSON, to be written as it is.
  struct Verbatim {
    std::string_view json;
  };

  boost::json::object members;
  std::string_view name = {};  ///< That of the large member, if there is one.
  std::variant<std::string_view, Verbatim, std::vector<BorrowedJson>> large = {};
  std::string_view holder = {};  ///< The object in `members` that it goes into, if any.
  const boost::json::value* whole = nullptr;  ///< If it is set, it stands for all of that.

  static BorrowedJson of(const boost::json::value& value) {
    return {.members = {}, .whole = &value};
  }
};

/// The text of `tree`. Each large member is copied once.
std::string to_text(const BorrowedJson& tree);

}  // namespace cochat::wire
