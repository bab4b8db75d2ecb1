#include "debug/split.h"

#include "object/elf/reader.h"

namespace tessera::debug {

void copy_assembled_locations(std::string_view image, const object::ObjectFile& file) {
  object::ObjectFile& home = *file.split_debug.file;
  for (const object::ElfContents::Section& section : object::read_elf(image, file.architecture).sections) {
    if (section.name != kAssembledLocations) continue;
    Section copy(home, Split::header(kSplitLocations));
    copy.bytes(object::as_text(section.bytes));
    copy.finish();
  }
}

}  // namespace tessera::debug
