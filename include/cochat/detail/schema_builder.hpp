#pragma once

#include <boost/json/value.hpp>
#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <typeinfo>
#include <vector>

namespace cochat::detail {

/// The parts of making a schema that are the same for every type.
class SchemaBuilder {
 public:
  static boost::json::object of_type(std::string_view type);
  static boost::json::object one_of(std::span<const std::string_view> names);
  static boost::json::object array_of(boost::json::object item);
  static boost::json::object array_of(boost::json::object item, std::size_t size);
  static boost::json::object map_of(boost::json::object key, boost::json::object value);
  static boost::json::object any_of(boost::json::array options);
  static boost::json::object or_null(boost::json::object schema);

  /// Makes a schema that was written as a root fit to be a part, by taking over its definitions.
  boost::json::object embed(boost::json::object schema);

  /// Begins a struct. Gives a reference to it instead if it is being built or has a definition.
  std::optional<boost::json::object> open(const std::type_info& type);
  /// Adds a field to the struct that was opened last.
  void add_field(std::string_view name, std::string_view description, boost::json::object schema);
  /// Ends that struct, and gives its schema.
  boost::json::object close();
  /// Adds the definitions of the structs that contain themselves.
  boost::json::object finish(boost::json::object root);

 private:
  struct OpenStruct {
    const std::type_info* type;
    boost::json::object properties;
  };

  std::vector<OpenStruct> open_;
  std::vector<const std::type_info*> recursive_;
  boost::json::object definitions_;
};

}  // namespace cochat::detail
