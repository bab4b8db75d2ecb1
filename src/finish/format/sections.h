// Which section each global goes in. This class has what follows from the IR, and each format's subclass has what
// follows from its linkers.
#pragma once

#include "finish/emit/emit.h"

namespace tessera {

class SectionChooser {
 public:
  enum class List : u8 { Constructors, Destructors };
  static constexpr u64 kDefaultPriority = 65535;

  virtual ~SectionChooser() = default;

  object::SectionId for_function(const EmittedFunction& function);
  object::SectionId for_outlined(const EmittedFunction& function);
  object::SectionId for_variable(SymbolId variable, u32 align);
  object::SectionId for_exception_table(SymbolId function);
  // For entries that the linker keeps as long as the function.
  object::SectionId for_list(std::string_view name, bool is_written, SymbolId function);
  virtual object::SectionId for_constant(u64 size, u32 align) = 0;
  virtual object::SectionId for_jump_table(const EmittedFunction& function) = 0;
  virtual object::SectionId for_stub() = 0;
  // For an entry that is wanted only if the global `key`, when there is one, is kept.
  virtual object::SectionId for_initialiser(List list, u64 priority, SymbolId key) = 0;
  // Whether constructors run from the last entry of a section, and destructors from the first.
  virtual bool runs_constructors_backwards() const = 0;

 protected:
  static constexpr u8 kReadOnly = object::Section::kAllocated;
  static constexpr u8 kCode = kReadOnly | object::Section::kExecutable;
  static constexpr u8 kData = kReadOnly | object::Section::kWritable;

  // What the usual section for a global is made from.
  struct Usual {
    std::string_view name;
    u16 flags;
    SymbolId owner;
    bool wants_own;  // because of -function-sections or -data-sections
    const GlobalMarks& marks = kNoMarks;
    std::string_view prefix = {};  // such as "hot"
  };

  SectionChooser(const EmittedModule& emitted, object::ObjectFile& file);

  virtual std::string_view read_only_name() const = 0;
  virtual std::string_view thread_local_name(bool is_zeros) const = 0;
  virtual bool may_leave_zeros_out(const Global& variable) const = 0;
  virtual bool needs_run_time_relocation(const Global& constant) const = 0;
  // A section in which the linker merges equal contents, if there is one for this constant.
  virtual object::SectionId mergeable(const Global& /*constant*/, u32 /*align*/) { return {}; }
  // The section of that name or, if the global must be apart from the rest, one that is named after it too.
  virtual object::SectionId usual(const Usual& wanted) = 0;
  virtual bool has_group_for(const Comdat& comdat) const = 0;
  // Makes the linker keep the section as long as it keeps the global, which may be none.
  virtual void associate(object::Section& /*section*/, SymbolId /*global*/) const {}

  bool stands_apart(const Usual& wanted) const;
  object::Section named(std::string_view name, u16 flags, SymbolId owner = {}, u32 entry_size = 0);
  // With what the marks of the global that goes there add.
  object::SectionId find(object::Section section, const GlobalMarks& marks = kNoMarks);
  object::GroupId group_of(const Global& global);

  const Module& module_;
  const CodeOptions& options_;
  const SymbolNames& names_;
  object::ObjectFile& file_;
  std::vector<bool> retained_;  // by global: the linker must keep it though nothing uses it

 private:
  std::string_view heat_of(const EmittedFunction& function) const;

  std::vector<object::GroupId> groups_;  // by comdat
};

// A section whose bytes are known now.
void add_section(object::ObjectFile& file, const object::Section& section, u32 align, std::string_view bytes);

}  // namespace tessera
