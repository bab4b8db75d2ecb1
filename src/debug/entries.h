// The tree of debugging information entries, and the sections that hold it.
#pragma once

#include <optional>
#include <utility>

#include "debug/dwarf.h"
#include "debug/section.h"
#include "debug/split.h"

namespace tessera::debug {

struct Entry {
  struct Relocated {
    std::string_view bytes;  // of an expression
    std::span<const object::Reloc> relocs;
  };
  struct Value {
    Attribute name;
    Form form;
    bool is_relocated = false;
    u32 size = 0;  // of `bytes`
    union {
      u64 number = 0;
      const char* bytes;
      const Entry* entry;
      const Relocated* relocated;
    };
    Value* next = nullptr;
  };

  u16 tag = 0;
  u32 offset = 0;               // once it is written
  Value* last_value = nullptr;  // whose `next` is the first
  Entry* parent = nullptr;
  Entry* first_child = nullptr;
  Entry* last_child = nullptr;
  Entry* next = nullptr;
};

// What is empty, null or false is left out. Text and expressions are borrowed.
class EntryTree {
 public:
  // With `split`, it is a split unit.
  EntryTree(object::ObjectFile& file, unsigned version, Split* split = nullptr)
      : file_(file), version_(version), split_(split) {}

  Entry& add(Entry& parent, u16 tag);

  void flag(Entry& entry, Attribute name, bool is_set = true) {
    if (is_set) put(entry, {name, Form::Present});
  }
  void number(Entry& entry, Attribute name, u64 value, Form form = Form::Unsigned) {
    put(entry, {.name = name, .form = form, .number = value});
  }
  void unless_zero(Entry& entry, Attribute name, u64 value) {
    if (value != 0) number(entry, name, value);
  }
  void text(Entry& entry, Attribute name, std::string_view value) { put_bytes(entry, name, Form::String, value, {}); }
  void link(Entry& entry, Attribute name, const Entry* other) {
    if (other != nullptr) put(entry, {.name = name, .form = Form::Reference, .entry = other});
  }
  void expression(Entry& entry, Attribute name, std::string_view bytes, std::span<const object::Reloc> relocs = {}) {
    put_bytes(entry, name, Form::Expression, bytes, relocs);
  }
  // As Form::Address or Form::SectionOffset. In a split unit, the one becomes an index and the other a plain number.
  void address(Entry& entry, Attribute name, Address value, Form form = Form::Address);
  void extent(Entry& entry, Address begin, Address end);

  // A split unit gives the number that identifies it, which its skeleton takes.
  u64 write(std::optional<u64> split_id = {});

  // So that the writer's tables need not grow, which would touch three times the memory.
  struct Totals {
    size_t values = 0;
    size_t relocs = 0;
    size_t shared_strings = 0;
    size_t shared_bytes = 0;
  };

  Entry unit{tag::kUnit};
  Arena arena;

 private:
  void put(Entry& entry, Entry::Value value) {
    constexpr size_t kBatch = 256;
    if (spare_.empty()) {
      spare_ = {arena.uninitialised<Entry::Value>(kBatch), kBatch};
      totals_.values += kBatch;
    }
    auto* added = new (spare_.data()) Entry::Value(value);
    spare_ = spare_.subspan(1);
    added->next = entry.last_value != nullptr ? std::exchange(entry.last_value->next, added) : added;
    entry.last_value = added;
  }
  void put_relocated(Entry& entry, Attribute name, Form form, const Entry::Relocated& value) {
    totals_.relocs += value.relocs.size();
    put(entry, {.name = name, .form = form, .is_relocated = true, .relocated = arena.array(1, value).data()});
  }
  void put_bytes(Entry& entry, Attribute name, Form form, std::string_view bytes,
                 std::span<const object::Reloc> relocs);

  object::ObjectFile& file_;
  unsigned version_;
  Split* split_;
  std::span<Entry::Value> spare_;
  Totals totals_;
};

}  // namespace tessera::debug
