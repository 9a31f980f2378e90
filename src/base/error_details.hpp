#pragma once

#include <atomic>
#include <cochat/error.hpp>
#include <utility>

namespace cochat::inline base {

/// `error` with one of its details replaced.
template <class Member, class Value>
Error with_detail(const Error& error, Member ErrorDetails::* member, Value value) {
  ErrorDetails details = error.details();
  details.*member = std::move(value);
  return {error.kind(), error.what(), std::move(details)};
}

inline Error as_local(const Error& error) {
  return with_detail(error, &ErrorDetails::is_local, true);
}

/// Marks an error that several calls are about to get.
inline Error as_one_incident(const Error& error) {
  static std::atomic<std::uint64_t> last = 0;
  return with_detail(error, &ErrorDetails::incident, ++last);
}

}  // namespace cochat::inline base
