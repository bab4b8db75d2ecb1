// An object format, with the conventions of its linkers. A target names one, and nothing else asks which it is.
#pragma once

#include <memory>

#include "finish/format/sections.h"
#include "object/assembly_writer.h"

namespace tessera {

class ObjectFormat {
 public:
  // Whether all code is independent of its position and no symbol can be replaced, whatever the options say.
  virtual bool is_always_pie() const = 0;

  // Changes a global's symbol, which is as the IR has it, to what the linkers expect. It may refuse the global.
  virtual void adapt(const Global& /*global*/, object::Symbol& /*symbol*/) const {}
  virtual std::unique_ptr<SectionChooser> sections(const EmittedModule& emitted, object::ObjectFile& file) const = 0;
  // Adds the sections that are only for the linker, once all globals are in the file.
  virtual void add_notes(const EmittedModule& emitted, object::ObjectFile& file) const = 0;

  virtual std::string write(const object::ObjectFile& file) const = 0;
  virtual object::AssemblyText write_text(const object::ObjectFile& file) const = 0;

  // For a whole module that goes through the assembler: what else that is told, and a check of the object it makes.
  virtual void add_assembler_arguments(const object::ObjectFile& /*file*/, std::vector<std::string>& /*all*/) const {}
  virtual void check_assembled(std::string_view /*image*/, const Architecture& /*architecture*/) const {}

 protected:
  ~ObjectFormat() = default;
};

}  // namespace tessera
