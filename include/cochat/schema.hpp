#pragma once

#include <boost/describe/class.hpp>
#include <boost/describe/enum.hpp>
#include <boost/json/value.hpp>
#include <cochat/detail/shape.hpp>
#include <cochat/output_error.hpp>
#include <string_view>

/// Tells the model what a field of a described struct means. Write it where
/// `BOOST_DESCRIBE_STRUCT` stands, before the struct is used with cochat.
#define COCHAT_DESCRIBE_FIELD(type, field, description)                   \
  [[maybe_unused]] constexpr ::std::string_view cochat_field_description( \
      ::cochat::detail::Field<&type::field>) {                            \
    return description;                                                   \
  }

namespace cochat {

// These functions take `bool`, integers, floating-point numbers, `std::string`, enums and structs
// described with Boost.Describe, and `std::optional` and `std::vector` of those. A struct must be
// default-constructible, and may hold a vector of itself.

/// The JSON Schema of `T`, in the form that OpenAI's strict mode demands: every field is
/// required, no other is allowed, and an optional one may be null.
template <class T>
boost::json::object schema_of() {
  detail::SchemaBuilder builder;
  return builder.finish(detail::Shape<T>::schema(builder));
}

/// Reads a `T` from JSON that fits `schema_of<T>()`; an optional field may also be absent. Throws
/// an `OutputError` with the reason `mismatch` and the path of the first value that does not fit.
template <class T>
T read_as(const boost::json::value& json) {
  return detail::Shape<T>::read(json, detail::JsonPath());
}

/// The JSON that `read_as<T>()` reads back.
template <class T>
boost::json::value write_as_json(const T& value) {
  return detail::Shape<T>::write(value);
}

}  // namespace cochat
