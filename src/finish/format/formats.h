// The formats that a target may name. Shared code sees only their interfaces.
#pragma once

namespace tessera {

class ObjectFormat;
class UnwindFormat;

const ObjectFormat& elf_format();
const ObjectFormat& coff_format();

const UnwindFormat& dwarf_unwinding();
const UnwindFormat& indexed_unwinding();  // of ARM's exception-handling ABI
const UnwindFormat& windows_unwinding();

}  // namespace tessera
