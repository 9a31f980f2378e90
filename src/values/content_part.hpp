#pragma once

#include <cochat/message.hpp>
#include <string>
#include <string_view>
#include <utility>

namespace cochat::values {

/// Where a part's object on the wire holds its data: in `part[type][member]`, or in `part[type]`
/// itself when `member` is empty.
struct PartLayout {
  std::string_view type;
  std::string_view member;
};

/// `kind` must not be `other`.
PartLayout layout_of(ContentPart::Kind kind) noexcept;

/// Whether `part` is a picture, sound or file.
inline bool is_media(const ContentPart& part) noexcept {
  return part.kind() != ContentPart::Kind::text && part.kind() != ContentPart::Kind::other;
}

}  // namespace cochat::values

struct cochat::detail::PartAccess {
  /// A part of a modelled kind, which takes `data` without a copy.
  static ContentPart make(boost::json::object attributes, std::string data) {
    return {std::move(attributes), std::move(data)};
  }
  /// To change without a copy of the data. The part's type and layout must stay.
  static boost::json::object& attributes(ContentPart& part) { return part.attributes_; }
};
