#pragma once

#include <array>
#include <boost/describe/enumerators.hpp>
#include <boost/describe/members.hpp>
#include <boost/json/value.hpp>
#include <cochat/detail/json_path.hpp>
#include <cochat/detail/schema_builder.hpp>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <vector>

namespace cochat::detail {

/// Names a field in an overload. `Owner` makes its namespace one that the look-up searches.
template <class Owner, auto pointer>
struct FieldOf {};
template <class Value, class Owner>
Owner owner_of(Value Owner::*);
template <auto pointer>
using Field = FieldOf<decltype(owner_of(pointer)), pointer>;

template <class Owner, auto pointer>
constexpr std::string_view cochat_field_description(FieldOf<Owner, pointer>) {
  return "";
}

/// A type's schema, and how it is read and written.
template <class T>
struct Shape {
  static_assert(sizeof(T) == 0,
                "cochat takes bool, numbers, std::string, std::optional, std::vector, and enums "
                "and structs with BOOST_DESCRIBE_ENUM or BOOST_DESCRIBE_STRUCT");
};

template <class T>
  requires std::is_arithmetic_v<T>
struct Shape<T> {
  static boost::json::object schema(SchemaBuilder&) {
    if (std::is_same_v<T, bool>) return SchemaBuilder::of_type("boolean");
    return SchemaBuilder::of_type(std::is_integral_v<T> ? "integer" : "number");
  }
  static T read(const boost::json::value& json, const JsonPath& path) {
    using Range = std::numeric_limits<T>;
    if constexpr (std::is_same_v<T, bool>) {
      return path.boolean(json);
    } else if constexpr (std::is_floating_point_v<T>) {
      return static_cast<T>(path.number(json, Range::max()));
    } else if constexpr (std::is_signed_v<T>) {
      return static_cast<T>(path.integer(json, Range::min(), Range::max()));
    } else {
      return static_cast<T>(path.natural(json, Range::max()));
    }
  }
  static boost::json::value write(T value) { return boost::json::value(value); }
};

template <>
struct Shape<std::string> {
  static boost::json::object schema(SchemaBuilder&) { return SchemaBuilder::of_type("string"); }
  static std::string read(const boost::json::value& json, const JsonPath& path) {
    return path.string(json);
  }
  static boost::json::value write(const std::string& value) { return boost::json::value(value); }
};

template <class T>
struct Shape<std::optional<T>> {
  static constexpr bool is_optional = true;

  static boost::json::object schema(SchemaBuilder& builder) {
    return SchemaBuilder::or_null(Shape<T>::schema(builder));
  }
  static std::optional<T> read(const boost::json::value& json, const JsonPath& path) {
    if (json.is_null()) return std::nullopt;
    return Shape<T>::read(json, path);
  }
  static boost::json::value write(const std::optional<T>& value) {
    return value ? Shape<T>::write(*value) : boost::json::value();
  }
};

template <class T>
struct Shape<std::vector<T>> {
  static boost::json::object schema(SchemaBuilder& builder) {
    return SchemaBuilder::array_of(Shape<T>::schema(builder));
  }
  static std::vector<T> read(const boost::json::value& json, const JsonPath& path) {
    std::vector<T> items;
    items.reserve(path.array(json).size());
    for (const boost::json::value& item : json.get_array()) {
      items.push_back(Shape<T>::read(item, JsonPath(path, items.size())));
    }
    return items;
  }
  static boost::json::value write(const std::vector<T>& items) {
    boost::json::value json(boost::json::array_kind);
    for (const T& item : items) json.get_array().push_back(Shape<T>::write(item));
    return json;
  }
};

/// Makes the descriptors in a list of Boost.Describe a pack.
template <class List>
struct Descriptors;
template <template <class...> class List, class... Each>
struct Descriptors<List<Each...>> {
  static constexpr std::array<std::string_view, sizeof...(Each)> names{Each::name...};

  template <class Action>
  static void for_each([[maybe_unused]] const Action& action) {
    (action(Each()), ...);
  }
};

template <class T>
  requires boost::describe::has_describe_enumerators<T>::value
struct Shape<T> {
  using Enumerators = Descriptors<boost::describe::describe_enumerators<T>>;

  static boost::json::object schema(SchemaBuilder&) {
    return SchemaBuilder::one_of(Enumerators::names);
  }
  static T read(const boost::json::value& json, const JsonPath& path) {
    const std::string_view name = Enumerators::names[path.one_of(json, Enumerators::names)];
    T value{};
    Enumerators::for_each([&](auto each) {
      if (name == each.name) value = each.value;
    });
    return value;
  }
  static boost::json::value write(T value) {
    boost::json::value json(static_cast<std::int64_t>(value));
    Enumerators::for_each([&](auto each) {
      if (value == each.value && !json.is_string()) json = each.name;
    });
    return json;
  }
};

template <class T>
concept DescribedStruct = boost::describe::has_describe_members<T>::value;

template <DescribedStruct T>
struct Shape<T> {
  using Fields =
      Descriptors<boost::describe::describe_members<T, boost::describe::mod_public |
                                                           boost::describe::mod_inherited>>;
  template <class Descriptor>
  using ShapeOf = Shape<std::remove_cvref_t<decltype(std::declval<T&>().*Descriptor::pointer)>>;

  static boost::json::object schema(SchemaBuilder& builder) {
    if (std::optional<boost::json::object> reference = builder.open(typeid(T))) return *reference;
    Fields::for_each([&]<class Each>(Each) {
      builder.add_field(Each::name, cochat_field_description(Field<Each::pointer>()),
                        ShapeOf<Each>::schema(builder));
    });
    return builder.close();
  }
  static T read(const boost::json::value& json, const JsonPath& path) {
    const boost::json::object& members = path.object(json, Fields::names);
    T value{};
    Fields::for_each([&]<class Each>(Each) {
      constexpr bool is_optional = requires { ShapeOf<Each>::is_optional; };
      const JsonPath field(path, Each::name);
      value.*Each::pointer = ShapeOf<Each>::read(field.member(members, is_optional), field);
    });
    return value;
  }
  static boost::json::value write(const T& value) {
    boost::json::value json(boost::json::object_kind);
    Fields::for_each([&]<class Each>(Each) {
      json.get_object()[Each::name] = ShapeOf<Each>::write(value.*Each::pointer);
    });
    return json;
  }
};

}  // namespace cochat::detail
