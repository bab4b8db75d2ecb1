"""What the plugin makes of clang's options, its diagnostics, and its fallback."""

import re

from harness.drivers import CC, BuildTest

SOURCE = "int zero; int g(int); int f(int n) { while (g(n)) ++n; return n + zero; }\n"
ARM, AARCH64 = "--target=thumbv7em-none-eabi", "--target=aarch64-linux-gnu"
REFUSED = [
    "-femulated-tls", "-m32 -fPIC -mtls-dialect=gnu2", "-g -gdwarf64",
    "-g -gstrict-dwarf", "-g -gdwarf-aranges", "-g -fdebug-types-section", "-fforce-dwarf-frame",
    "-fstack-size-section", "-fbasic-block-sections=all", "-fbasic-block-address-map", "-fsplit-machine-functions",
    "-ffunction-sections -fno-unique-section-names", "-fseparate-named-sections", "-mbranches-within-32B-boundaries",
    "-Wa,-mrelax-relocations=no", "-Wa,--crel,--allow-experimental-crel", "-masm=intel -S",
    "-fsjlj-exceptions", "-mllvm -align-all-functions=6", "-fsplit-stack", "-mlvi-cfi", "--target=powerpc-linux-gnu",
    f"{ARM} -fropi", f"{ARM} -frwpi", f"{ARM} -meabi gnu", f"{ARM} -fdwarf-exceptions", f"{ARM} -mabi=apcs-gnu",
    f"{ARM} -mthread-model single", f"{ARM} -mrestrict-it", f"{AARCH64} -mtls-size=32",
]
HARMLESS = [
    "-ffast-math", "-g -glldb", "-mllvm -inline-threshold=500", "-fglobal-isel", "-Wa,--noexecstack", "-mrelax-all",
    "-fveclib=libmvec", "-fprofile-instr-generate -fcoverage-mapping", "-fsanitize=address", "-Rpass=inline",
    f"{AARCH64} -Oz -mno-outline", f"{ARM} -meabi 5", "--target=arm-linux-gnueabihf -meabi gnu",
]
WIDE = """
#include <immintrin.h>
__attribute__((target("avx512f"))) int wide(int x) {
  return _mm512_reduce_add_epi32(_mm512_permutexvar_epi32(_mm512_set1_epi32(x), _mm512_set1_epi32(x)));
}
int main(int count, char** words) { return (__builtin_cpu_supports("avx512f") ? wide(count) : 16 * count) != 16; }
"""
DIAGNOSED = """__attribute__((error("never"))) void banned(void);
__attribute__((warning("rather not"))) void frowned(void);
void use(char*);
void large(void) { char bytes[5000]; use(bytes); }
void calls(void) {
  frowned();
#ifdef BANNED
  banned();
#endif
}
"""


class OptionTest(BuildTest):
    def setUp(self) -> None:
        super().setUp()
        self.write("unit.c", SOURCE)

    def test_refuses_what_it_would_drop(self) -> None:
        self.write("empty.c", "")  # on which a build tries its flags
        for flags in REFUSED:
            for source in ("unit.c", "empty.c"):
                with self.subTest(flags, source=source):
                    self.assertIn("not supported", self.errors(CC, "-O2", "-c", *flags.split(), source))
        self.write("early.c", "void g(void); __attribute__((constructor)) void f(void) { g(); }")
        self.assertIn("-fno-use-init-array is not supported", self.errors(CC, "-fno-use-init-array", "-c", "early.c"))

    def test_takes_what_is_harmless(self) -> None:
        for flags in HARMLESS:
            with self.subTest(flags):
                self.here(CC, "-O2", "-c", *flags.split(), "unit.c")
                self.assert_made_by_tessera("unit.o")

    def test_honours_options_for_sections(self) -> None:
        for flags, pattern in (("-ffunction-sections", r"\.text\.f "), ("-fdata-sections", r"\.bss\.zero "),
                               ("-fno-zero-initialized-in-bss -fdata-sections", r"\.data\.zero "),
                               ("-faddrsig", r"\.llvm_addrsig"), ("-falign-loops=64", r"(?m)\.text .* 64$")):
            with self.subTest(flags):
                self.here(CC, "-O2", "-c", *flags.split(), "unit.c")
                self.assertRegex(self.here("readelf", "-SW", "unit.o"), pattern)

    def test_compresses_debug_sections(self) -> None:
        self.write("many.c", "struct { " + "".join(f"int member_{i}; " for i in range(99)) + "} all;")
        for kind in ("zlib", "zstd"):
            self.here(CC, "-g", f"-gz={kind}", "-c", "many.c")
            self.assertIn(kind.upper(), self.here("readelf", "-tW", "many.o"))
            self.assertIn('"member_77"', self.here("llvm-dwarfdump", "many.o"))

    def test_splits_debug_information(self) -> None:
        for flags, home in (("-gsplit-dwarf", "unit.dwo"), ("-gsplit-dwarf=single", "unit.o"),
                            ("-gdwarf-4 -gsplit-dwarf -gz", "unit.dwo")):
            with self.subTest(flags):
                self.here(CC, "-g", "-O1", *flags.split(), "-c", "unit.c")
                self.assert_made_by_tessera("unit.o")
                self.assertRegex(self.here("llvm-dwarfdump", "unit.o"), f'dwo_name.*"{home}"')
                self.assertRegex(self.here("llvm-dwarfdump", home), r'(?s)\.debug_info\.dwo contents.*"zero"')
                (self.directory / home).unlink()

    def test_passes_options_to_the_assembler(self) -> None:
        (self.directory / "folder").mkdir()
        self.write("folder/blob", "included text")
        self.write("blob.c", r'__asm__(".data; .incbin \"blob\"; .text");')
        for flag in ("-Ifolder", "-Wa,-Ifolder"):
            self.here(CC, flag, "-c", "blob.c")
            self.assertIn("included text", self.here("readelf", "-p", ".data", "blob.o"))
        self.write("warn.c", r'void f(void) { __asm__(".warning \"careful\""); }')
        self.assertIn("careful", self.messages(CC, "-c", "warn.c"))
        self.assertEqual(self.messages(CC, "-Wa,--no-warn", "-c", "warn.c"), "")
        self.assertIn("careful", self.errors(CC, "-Wa,--fatal-warnings", "-c", "warn.c"))
        self.write("it.c", 'void f(void) { __asm__("moveq r0, r1" ::: "r0"); }')
        for mode, status in (("always", 0), ("thumb", 0), ("arm", 1), ("never", 1)):
            self.messages(CC, ARM, f"-Wa,-mimplicit-it={mode}", "-c", "it.c", status=status)

    def test_reads_assembly_in_intel_syntax(self) -> None:
        self.write("intel.c", '__asm__("seven: mov eax, 7; ret"); int seven(void);\n'
                              'int main(void) { int x = seven(); __asm__("sub %0, 7" : "+r"(x)); return x; }')
        self.here(CC, "-masm=intel", "intel.c")
        self.here("./a.out")

    def test_a_function_keeps_its_own_features(self) -> None:
        self.write("own.c", '__attribute__((target("no-popcnt"))) int f(unsigned x) { return __builtin_popcount(x); }\n'
                            "int g(unsigned x) { return __builtin_popcount(x); }")
        self.assertEqual(self.here(CC, "-O2", "-mpopcnt", "-S", "own.c", "-o", "-").count("\tpopcnt"), 1)

    def test_traps_where_asked(self) -> None:
        self.write("end.c", "int sink; void f(void) { sink = 1; __builtin_unreachable(); }")
        self.assertIn("ud2", self.here(CC, "-mllvm", "-trap-unreachable", "-S", "end.c", "-o", "-"))

    def test_objects_do_not_depend_on_the_folder(self) -> None:
        for name in ("one", "two"):
            folder = self.directory / name
            folder.mkdir()
            self.here(CC, "-g", f"-ffile-prefix-map={folder}=.", "-c", self.write(f"{name}/unit.c", SOURCE), "-o",
                      f"{name}.o")
        self.here("cmp", "one.o", "two.o")


class DiagnosticTest(BuildTest):
    def test_reads_as_clangs_own(self) -> None:
        self.write("unit.c", DIAGNOSED)
        for flags, status in (("-Wall", 0), ("-DBANNED", 1), ("-Werror", 1), ("-Wno-attribute-warning", 0)):
            with self.subTest(flags):
                clangs, ours = (re.sub(r"size \(\d+\)", "size", self.messages(
                    compiler, "-O2", "-Wframe-larger-than=999", flags, "-c", "unit.c", status=status))
                    for compiler in ("clang", str(CC)))
                self.assertIn("unit.c:4:6", ours)
                self.assertEqual(ours, clangs)

    def test_places_the_assemblers_errors(self) -> None:
        self.write("unit.c", 'void f(void) {\n  __asm__("nonsense");\n}')
        for fallback in ("never", "note"):
            said = self.errors(f"TESSERA_FALLBACK={fallback}", CC, "-c", "unit.c")
            self.assertRegex(said, r"unit\.c:2:\d+: error: .*nonsense")
            self.assertNotIn("tessera: note", said)
            self.assertFalse((self.directory / "unit.o").exists())


class FallbackTest(BuildTest):
    def test_each_setting(self) -> None:
        self.write("wide.c", WIDE)
        note = r"\Atessera: note: wide\.c: in function 'wide': [^\n]*not supported[^\n]*\n\Z"
        for setting, pattern in ((["env", "-u", "TESSERA_FALLBACK"], note), (["TESSERA_FALLBACK=note"], note),
                                 (["TESSERA_FALLBACK=quiet"], r"\A\Z")):
            self.assertRegex(self.messages(*setting, CC, "-Werror", "wide.c"), pattern)
            self.assert_made_by_llvm("a.out")
            self.here("./a.out")
        self.assertRegex(self.errors(CC, "-c", "wide.c"), "error: .*in function 'wide': .*not supported")
        self.assertFalse((self.directory / "wide.o").exists())
        self.assertIn("note, quiet or never", self.errors("TESSERA_FALLBACK=yes", CC, "-c", "wide.c"))

    def test_gives_llvms_own_bytes(self) -> None:
        self.write("unit.c", SOURCE + "__attribute__((speculative_load_hardening)) void hard(void) {}")
        for flags in ("-fPIC", "-gsplit-dwarf", "--target=powerpc64le-linux-gnu"):
            self.here("clang", "-O2", "-g", flags, "-c", "unit.c")
            expected = (self.directory / "unit.o").read_bytes()
            self.here("TESSERA_FALLBACK=quiet", CC, "-O2", "-g", flags, "-c", "unit.c")
            self.assertEqual((self.directory / "unit.o").read_bytes(), expected)

    def test_takes_assembly_that_only_llvm_knows(self) -> None:
        self.write("unit.c", '__asm__(".lto_discard"); int main(void) { return 0; }')
        self.assertIn("GNU as rejects", self.messages("TESSERA_FALLBACK=note", CC, "unit.c"))
        self.here("./a.out")

    def test_does_not_hide_ill_formed_input(self) -> None:
        self.write("bad.ll", "define i32 @f() {\n  %a = add i32 %b, 1\n  %b = add i32 %a, 1\n  ret i32 %a\n}\n")
        self.assertIn("error", self.errors("TESSERA_FALLBACK=quiet", CC, "-c", "bad.ll"))
        self.write("operand.c", 'void f(int x) { __asm__("# %0" :: "i"(x)); }')
        self.assertIn("error", self.errors("TESSERA_FALLBACK=quiet", CC, "-c", "operand.c"))
