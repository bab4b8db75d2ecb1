"""Does for the static library's one object what `ld -r` leaves to each later link. Usage: resolve_calls.py OBJECT

A distance between two places in one section can no longer change, so it is filled in and its relocation goes. Other
references to local symbols are made relative to their sections, so that stripping can drop the symbols. The file is
changed in place and keeps its size, until objcopy writes it again. Objects for other machines than x86-64 stay as
they are.
"""

import struct
import sys
from pathlib import Path
from typing import NamedTuple

SECTION, SYMBOL, RELOCATION = struct.Struct("<IIQQQQIIQQ"), struct.Struct("<IBBHQQ"), struct.Struct("<QIIq")
EM_X86_64, ELFCLASS64, SHT_RELA, SHF_MERGE, SHN_LORESERVE = 62, 2, 4, 0x10, 0xFF00
R_NONE, R_64, R_PC32, R_PLT32 = 0, 1, 2, 4
LOCAL_SECTION = 3  # this and all below it, as a symbol's info, are local, and neither thread-local nor an ifunc


class Section(NamedTuple):
    name: int
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int
    align: int
    entry_size: int


class Symbol(NamedTuple):
    name: int
    info: int
    other: int
    section: int
    value: int
    size: int


def resolve(image: bytearray, sections: list[Section], relocations: Section) -> bytes:
    """Returns the relocations that are still needed."""
    def contents(section: Section) -> bytearray:
        return image[section.offset:section.offset + section.size]

    symbols = [Symbol(*fields) for fields in SYMBOL.iter_unpack(contents(sections[relocations.link]))]
    # In a section that is merged, the linker moves each string by itself.
    starts = {symbol.section: index for index, symbol in enumerate(symbols)
              if symbol.info == LOCAL_SECTION and symbol.section < SHN_LORESERVE
              and not sections[symbol.section].flags & SHF_MERGE}
    kept = []
    for place, kind, index, addend in RELOCATION.iter_unpack(contents(relocations)):
        symbol = symbols[index]
        if kind in (R_64, R_PC32, R_PLT32) and symbol.info <= LOCAL_SECTION and symbol.section in starts:
            kind, index, addend = R_64 if kind == R_64 else R_PC32, starts[symbol.section], symbol.value + addend
            if kind == R_PC32 and symbol.section == relocations.info:
                struct.pack_into("<i", image, sections[symbol.section].offset + place, addend - place)
                continue
        if kind != R_NONE:
            kept.append(RELOCATION.pack(place, kind, index, addend))
    return b"".join(kept)


def main() -> None:
    path = Path(sys.argv[1])
    image = bytearray(path.read_bytes())
    elf_class, machine, table, count = struct.unpack_from("<4xB13xH20xQ12xH", image)
    if (elf_class, machine) != (ELFCLASS64, EM_X86_64):
        return
    sections = [Section(*SECTION.unpack_from(image, table + i * SECTION.size)) for i in range(count)]
    for i, section in enumerate(sections):
        if section.type == SHT_RELA:
            kept = resolve(image, sections, section)
            image[section.offset:section.offset + len(kept)] = kept
            SECTION.pack_into(image, table + i * SECTION.size, *section._replace(size=len(kept)))
    path.write_bytes(image)


if __name__ == "__main__":
    main()
