#pragma once

#include <boost/describe/class.hpp>
#include <boost/describe/enum.hpp>
#include <boost/json/value.hpp>
#include <cochat/detail/holder_shapes.hpp>
#include <cochat/detail/shape.hpp>
#include <cochat/output_error.hpp>
#include <string_view>

/// Tells the model what a field of a described struct means. Write it where
/// `BOOST_DESCRIBE_STRUCT` stands, before the struct is used with cochat.
/// @ingroup tools
#define COCHAT_DESCRIBE_FIELD(type, field, description)                   \
  [[maybe_unused]] constexpr ::std::string_view cochat_field_description( \
      ::cochat::detail::Field<&type::field>) {                            \
    return description;                                                   \
  }

namespace cochat {

/// Gives a type of your own a form in JSON. Specialise it with the members below, before `T` is
/// used with cochat. It takes precedence over any other form of `T`. What `read` throws becomes a
/// mismatch at the value's path. Its text says why the value is bad, and a model that wrote the
/// value is told so.
///
///     static boost::json::object schema();
///     static T read(const boost::json::value& json);
///     static boost::json::value write(const T& value);  // Only if a `T` is ever written.
template <class T>
struct JsonForm {};

/// Whether OpenAI's strict mode takes `schema`, by the rules and limits that it has published.
bool can_be_strict(const boost::json::object& schema);

/// The JSON Schema of `T`. Every field of a struct is required, no other is allowed, and an
/// optional one may be null, as strict mode demands. A map or a JSON value rules that mode out.
///
/// `T` may be `bool`, an integer, a floating-point number, `std::string`, an enum or struct
/// described with Boost.Describe, `boost::json::value`, `object` or `array`, or a type with a
/// `JsonForm`. It may also be a `std::optional`, `unique_ptr`, `variant` (with `monostate` for
/// null), `vector`, `array` or set of those, or a map of them whose keys are strings or described
/// enums. A struct must be default-constructible, and may hold itself through a pointer or a
/// container.
template <class T>
boost::json::object schema_of() {
  detail::SchemaBuilder builder;
  return builder.finish(detail::RootShape<T>::schema(builder));
}

/// Reads a `T` from JSON that fits `schema_of<T>()`; an optional field may also be absent, and a
/// variant is its first alternative that fits. Throws an `OutputError` with the reason `mismatch`
/// and the path of the first value that does not fit.
template <class T>
T read_as(const boost::json::value& json) {
  return detail::RootShape<T>::read(json, detail::JsonPath());
}

/// The JSON that `read_as<T>()` reads back.
template <class T>
boost::json::value write_as_json(const T& value) {
  return detail::RootShape<T>::write(value);
}

}  // namespace cochat
