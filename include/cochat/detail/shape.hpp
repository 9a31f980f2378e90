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
#include <variant>

namespace cochat {
template <class T>
struct JsonForm;
}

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

/// A type's schema, and how it is read and written. The functions are declared only so that a
/// `static_assert` is the one error.
template <class T>
struct Shape {
  using unsupported = T;
  static boost::json::object schema(SchemaBuilder&);
  static std::decay_t<T> read(const boost::json::value&, const JsonPath&);
  static boost::json::value write(const T&);
};

template <class T>
concept HasJsonForm = requires { JsonForm<T>::schema(); };

template <class T>
struct OwnShape {
  static boost::json::object schema(SchemaBuilder& builder) {
    return builder.embed(JsonForm<T>::schema());
  }
  static T read(const boost::json::value& json, const JsonPath& path) {
    try {
      return JsonForm<T>::read(json);
    } catch (...) {
      path.rethrow_as_mismatch();
    }
  }
  static boost::json::value write(const T& value) { return JsonForm<T>::write(value); }
};

template <class T>
using ShapeOf = std::conditional_t<HasJsonForm<T>, OwnShape<T>, Shape<T>>;

/// It does not look into a struct, whose fields are checked by name.
template <class T>
concept HasSchema = !requires { typename ShapeOf<T>::unsupported; };

template <class T>
concept DescribedStruct = boost::describe::has_describe_members<T>::value;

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
      return static_cast<T>(path.number(json, (Range::max)()));
    } else if constexpr (std::is_signed_v<T>) {
      return static_cast<T>(path.integer(json, (Range::min)(), (Range::max)()));
    } else {
      return static_cast<T>(path.natural(json, (Range::max)()));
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

template <>
struct Shape<std::monostate> {
  static boost::json::object schema(SchemaBuilder&) { return SchemaBuilder::of_type("null"); }
  static std::monostate read(const boost::json::value& json, const JsonPath& path) {
    path.null(json);
    return {};
  }
  static boost::json::value write(std::monostate) { return {}; }
};

template <>
struct Shape<boost::json::value> {
  static boost::json::object schema(SchemaBuilder&) { return {}; }
  static boost::json::value read(const boost::json::value& json, const JsonPath&) {
    return boost::json::value(json, boost::json::storage_ptr());
  }
  static boost::json::value write(const boost::json::value& value) { return value; }
};

template <>
struct Shape<boost::json::object> {
  static boost::json::object schema(SchemaBuilder&) { return SchemaBuilder::of_type("object"); }
  static boost::json::object read(const boost::json::value& json, const JsonPath& path) {
    return boost::json::object(path.object(json), boost::json::storage_ptr());
  }
  static boost::json::value write(const boost::json::object& value) { return value; }
};

template <>
struct Shape<boost::json::array> {
  static boost::json::object schema(SchemaBuilder&) { return SchemaBuilder::array_of({}); }
  static boost::json::array read(const boost::json::value& json, const JsonPath& path) {
    return boost::json::array(path.array(json), boost::json::storage_ptr());
  }
  static boost::json::value write(const boost::json::array& value) { return value; }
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

template <class Value, class Owner>
std::remove_cv_t<Value> type_of(Value Owner::*);
template <auto field>
inline constexpr bool field_has_schema = HasSchema<decltype(type_of(field))>;

template <auto field>
struct FieldShape : ShapeOf<decltype(type_of(field))> {
  static_assert(field_has_schema<field>,
                "this field's type has no schema: use one that <cochat/schema.hpp> lists, describe "
                "it with Boost.Describe, or specialise cochat::JsonForm");
};

template <DescribedStruct T>
struct Shape<T> {
  using Fields =
      Descriptors<boost::describe::describe_members<T, boost::describe::mod_public |
                                                           boost::describe::mod_inherited>>;

  static boost::json::object schema(SchemaBuilder& builder) {
    if (std::optional<boost::json::object> reference = builder.open(typeid(T))) return *reference;
    Fields::for_each([&]<class Each>(Each) {
      builder.add_field(Each::name, cochat_field_description(Field<Each::pointer>()),
                        FieldShape<Each::pointer>::schema(builder));
    });
    return builder.close();
  }
  static T read(const boost::json::value& json, const JsonPath& path) {
    const boost::json::object& members = path.object(json, Fields::names);
    T value{};
    Fields::for_each([&]<class Each>(Each) {
      constexpr bool is_optional = requires { FieldShape<Each::pointer>::is_optional; };
      const JsonPath field(path, Each::name);
      value.*Each::pointer =
          FieldShape<Each::pointer>::read(field.member(members, is_optional), field);
    });
    return value;
  }
  static boost::json::value write(const T& value) {
    boost::json::value json(boost::json::object_kind);
    Fields::for_each([&]<class Each>(Each) {
      json.get_object()[Each::name] = FieldShape<Each::pointer>::write(value.*Each::pointer);
    });
    return json;
  }
};

template <class T>
struct RootShape : ShapeOf<T> {
  static_assert(HasSchema<T>,
                "this type has no schema: use one that <cochat/schema.hpp> lists, describe it with "
                "Boost.Describe, or specialise cochat::JsonForm");
};

}  // namespace cochat::detail
