// Makes the types that the input names: checked, laid out, and with one Type for all literal types that are alike.
#pragma once

#include <tsl/robin_map.h>

#include <mutex>

#include "ir/module.h"

namespace tessera::read {

inline constexpr Type kPointer = Type::pointer(), kLabel = Type::other(Type::OtherType::Label),
                      kMetadata = Type::other(Type::OtherType::Metadata);

// Many threads may use it at once. The module's data layout must be set first.
class TypeTable {
 public:
  explicit TypeTable(Module& module) : module_(module) {}

  static Type integer(u64 bits);
  Type pointer(u64 address_space) const;
  Type vector(u64 lanes, Type element) const;
  Type array(u64 count, Type element);
  Type structure(std::span<const Type> members, bool packed);
  Type named_structure(std::string_view name, std::span<const Type> members, bool packed);
  Type opaque(std::string_view name);
  Type function(std::span<const Type> result_and_parameters, bool variadic);

  bool is_sized(Type type) const;
  bool is(Type type, CompositeType::Kind kind) const {
    return type.is_composite() && module_.composite(type).kind == kind;
  }
  bool is_aggregate(Type type) const {
    return is(type, CompositeType::Kind::Struct) || is(type, CompositeType::Kind::Array);
  }

 private:
  struct Shape {
    CompositeType::Kind kind;
    bool marked;  // packed or variadic
    u64 count;
    std::span<const Type> members;

    bool operator==(const Shape& other) const;
  };
  struct ShapeHash {
    size_t operator()(const Shape& shape) const;
  };

  Type literal(const Shape& shape);
  Type add(const Shape& shape, std::string_view name);
  void check_members(const Shape& shape) const;
  void lay_out(CompositeType& type) const;

  Module& module_;
  std::mutex mutex_;
  tsl::robin_map<Shape, Type, ShapeHash> literals_;  // the keys' members are those in the module's table
};

}  // namespace tessera::read
