#include "jit/reservation.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <bit>
#include <cerrno>
#include <cstring>
#include <string>
#include <system_error>

#include "support/error.h"

namespace tessera::jit {
namespace {

// It takes one page, and the reserved addresses follow.
struct EmptyLibrary {
  ElfW(Ehdr) header;
  ElfW(Phdr) segments[5];
  ElfW(Dyn) dynamic[5];
  ElfW(Sym) no_symbol;
  ElfW(Shdr) sections[3];  // only so that debuggers take it for a library
  char names[16];
};

EmptyLibrary empty_library(size_t bytes, size_t table_offset, size_t table_bytes) {
  constexpr size_t kDynamic = offsetof(EmptyLibrary, dynamic), kNames = offsetof(EmptyLibrary, names);
  const size_t page = page_bytes();
  const auto segment = [](u32 type, u32 rights, size_t address, size_t in_file, size_t in_memory, size_t align) {
    ElfW(Phdr) made{};
    made.p_type = type;
    made.p_flags = rights;
    made.p_offset = in_file != 0 ? address : 0;
    made.p_vaddr = made.p_paddr = address;
    made.p_filesz = in_file;
    made.p_memsz = in_memory;
    made.p_align = align;
    return made;
  };
  constexpr u32 kTableType = kIndexesExceptions ? PT_ARM_EXIDX : PT_GNU_EH_FRAME;
  return {.header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, sizeof(Address) == 8 ? ELFCLASS64 : ELFCLASS32,
                                 std::endian::native == std::endian::big ? ELFDATA2MSB : ELFDATA2LSB, EV_CURRENT},
                     .e_type = ET_DYN,
                     .e_machine = host().machine,
                     .e_version = EV_CURRENT,
                     .e_phoff = offsetof(EmptyLibrary, segments),
                     .e_shoff = offsetof(EmptyLibrary, sections),
                     .e_flags = kHostMachine == EM_RISCV ? EF_RISCV_FLOAT_ABI_DOUBLE : 0,
                     .e_ehsize = sizeof(ElfW(Ehdr)),
                     .e_phentsize = sizeof(ElfW(Phdr)),
                     .e_phnum = 5,
                     .e_shentsize = sizeof(ElfW(Shdr)),
                     .e_shnum = 3,
                     .e_shstrndx = 2},
          .segments = {segment(PT_LOAD, PF_R | PF_W, 0, sizeof(EmptyLibrary), sizeof(EmptyLibrary), page),
                       segment(PT_LOAD, 0, page, 0, bytes, page),
                       segment(PT_DYNAMIC, PF_R | PF_W, kDynamic, sizeof EmptyLibrary::dynamic,
                               sizeof EmptyLibrary::dynamic, sizeof(Address)),
                       segment(kTableType, PF_R, page + table_offset, 0, table_bytes, sizeof(u32)),
                       segment(PT_GNU_STACK, PF_R | PF_W, 0, 0, 0, 0)},  // or stacks would become executable
          .dynamic = {{DT_SYMTAB, {offsetof(EmptyLibrary, no_symbol)}},
                      {DT_SYMENT, {sizeof(ElfW(Sym))}},
                      {DT_STRTAB, {kNames}},
                      {DT_STRSZ, {1}}},
          .sections = {{},
                       {1, SHT_DYNAMIC, SHF_ALLOC | SHF_WRITE, kDynamic, kDynamic, sizeof EmptyLibrary::dynamic, 2, 0,
                        sizeof(Address), sizeof(ElfW(Dyn))},
                       {0, SHT_STRTAB, 0, 0, kNames, sizeof EmptyLibrary::names}},
          .names = {0, '.', 'd', 'y', 'n', 'a', 'm', 'i', 'c'}};
}

[[noreturn]] void fail_to_reserve(std::string_view reason) { fail("no memory can be reserved for code: {}", reason); }

// A debugger opens the file by this name too, so it is not under /proc/self. The dynamic linker takes a name that it
// has seen for the same library, and a host may have closed an earlier file, so no two are spelled alike.
std::string path_of_open_file(int file) {
  static std::atomic<size_t> earlier;
  char process[16] = {};
  if (readlink("/proc/self", process, sizeof process - 1) < 0) fail_to_reserve("/proc is not mounted");
  return fmt::format("/proc/{}/fd/{}{}", process, std::string(earlier++, '/'), file);
}

}  // namespace

size_t page_bytes() {
  static const size_t bytes = sysconf(_SC_PAGESIZE);
  return bytes;
}

Address reserve(size_t bytes, size_t table_offset, size_t table_bytes) {
  const EmptyLibrary contents = empty_library(bytes, table_offset, table_bytes);
  const int file = memfd_create("tessera-jit", MFD_CLOEXEC);
  try {
    if (file < 0 || write(file, &contents, sizeof contents) != sizeof contents)
      fail_to_reserve(std::generic_category().message(errno));
    void* const library = dlopen(path_of_open_file(file).c_str(), RTLD_NOW);
    link_map* loaded = nullptr;
    if (library == nullptr || dlinfo(library, RTLD_DI_LINKMAP, &loaded) != 0)
      fail_to_reserve(dlerror());  // NOLINT(concurrency-mt-unsafe): each thread has its own
    return loaded->l_addr + page_bytes();
  } catch (...) {
    if (file >= 0) close(file);
    throw;
  }
}

bool map_zeros(Address start, size_t bytes, int rights) {
  constexpr int kFlags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE;
  if (mmap(pointer(start), bytes, rights, kFlags, -1, 0) == MAP_FAILED) return false;
  // A huge page would make the first small module take megabytes.
  if (bytes > 64 * page_bytes()) madvise(pointer(start), bytes, MADV_NOHUGEPAGE);
  return true;
}

void protect(Address start, size_t bytes, int rights) {
  if (mprotect(pointer(start), bytes, rights) != 0)
    fail("the code's memory cannot be protected: {}", std::generic_category().message(errno));
}

}  // namespace tessera::jit
