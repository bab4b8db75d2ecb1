"""Symbols and sections, in objects and through assembly."""

from pathlib import Path

from harness import elf
from harness.tools import ROOT, TESSERA, FileTest, attempt, run

ODD_NAMES = ["a b", 'quote"', "back\\slash", "a,b", "a@PLT", "%rax", "$1", "1f", "*p", "x;y#z", "(", "é", "a:b", "/*",
             "tab\there", ".5"]


def quoted(name: str) -> str:
    return '"' + "".join(f"\\{byte:02X}" for byte in name.encode()) + '"'


class SymbolsTest(FileTest):
    def both_objects(self, module: Path, *flags: str) -> list[Path]:
        """The object that Tessera writes, and the one that GNU as makes of its text."""
        direct, assembled = (self.directory / f"{module.stem}-{way}.o" for way in ("direct", "assembled"))
        run(TESSERA, *flags, "-filetype=obj", module, "-o", direct)
        run("as", "--fatal-warnings", "-o", assembled, stdin=attempt(TESSERA, *flags, module, "-o", "-").stdout)
        return [direct, assembled]

    def test_globals_go_where_llc_puts_them(self) -> None:
        module, reference = ROOT / "tests/inputs/globals.ll", self.directory / "llc.o"
        for flags in (["-relocation-model=static"], ["-relocation-model=pic"],
                      ["-relocation-model=pic", "-function-sections", "-data-sections"]):
            run("llc", *flags, "-filetype=obj", module, "-o", reference)
            for ours in self.both_objects(module, *flags):
                with self.subTest(flags=flags, object=ours.name):
                    self.maxDiff = None
                    self.assertEqual(elf.symbols(ours), elf.symbols(reference))
                    self.assertEqual(elf.groups(ours), elf.groups(reference))
                    self.assertEqual(*({section for section in elf.sections(path) if section.name != ".eh_frame"}
                                       for path in (ours, reference)))

    def test_odd_names_link_and_run(self) -> None:
        library, calls = "", ""
        for number, name in enumerate(ODD_NAMES):
            function, variable = quoted(name), quoted(name + "v")
            library += f"""${function} = comdat any
                @{variable} = global i32 {number}, section {quoted("s" + chr(10) + name)}
                define weak i32 @{function}() comdat {{
                  %value = load i32, ptr @{variable}
                  ret i32 %value
                }}\n"""
            calls += f"%r{number} = call i32 @{function}()\n%s{number + 1} = add i32 %s{number}, %r{number}\n"
        declarations = "".join(f"declare i32 @{quoted(name)}()\n" for name in ODD_NAMES)
        main = f"{declarations}define i32 @main() {{\n%s0 = add i32 0, 0\n{calls}ret i32 %s{len(ODD_NAMES)}\n}}"
        libraries = self.both_objects(self.write("library.ll", library), "-relocation-model=pic")
        mains = self.both_objects(self.write("main.ll", main), "-relocation-model=pic")
        for objects in zip(libraries, reversed(mains)):
            self.assertLessEqual(set(ODD_NAMES), set(elf.symbols(objects[0])))
            run("cc", *objects, "-o", self.directory / "program")
            self.assertEqual(attempt(self.directory / "program").returncode, sum(range(len(ODD_NAMES))))

    def test_a_line_break_in_a_name_never_becomes_a_directive(self) -> None:
        module = self.write("break.ll", '@"a\\0A.byte 1" = global i32 1')
        result = attempt(TESSERA, module, "-o", "-")
        self.assertEqual((result.returncode, result.stdout), (1, b""))
        self.assertIn(b"line break", result.stderr)
        run(TESSERA, "-filetype=obj", module)
        self.assertIn("a\n.byte 1", elf.symbols(module.with_suffix(".o")))

    def test_a_shared_object_reaches_its_own_dso_local_symbols(self) -> None:
        module = self.write("own.ll", """
            @counter = dso_local global i32 41
            define dso_local i32 @main() {
              %value = load i32, ptr @counter
              ret i32 %value
            }""")
        for ours in self.both_objects(module, "-relocation-model=pic"):
            run("cc", "-shared", ours, "-o", self.directory / "own.so")
            run("cc", self.directory / "own.so", "-o", self.directory / "program")
            self.assertEqual(attempt(self.directory / "program").returncode, 41)

    def test_more_sections_than_a_header_can_count(self) -> None:
        count = 66000
        variables = "".join(f"@v{number} = global i32 {number}\n" for number in range(count))
        module = self.write("many.ll", variables + f"""
            define i32 @main() {{
              %value = load i32, ptr @v{count - 1}
              %wrong = sub i32 %value, {count - 1 - 7}
              ret i32 %wrong
            }}""")
        run(TESSERA, "-filetype=obj", "-relocation-model=pic", "-data-sections", module)
        run("cc", module.with_suffix(".o"), "-o", self.directory / "program")
        self.assertEqual(attempt(self.directory / "program").returncode, 7)

    def test_what_elf_cannot_hold_is_refused(self) -> None:
        for text, message in [
            ('@a = global i32 1, section ".bss.a"', "holds only zeros"),
            ("$a = comdat largest\n@a = global i32 1, comdat", "a selection kind"),
            ("@a = appending global [1 x i32] [i32 1]", "appending"),
            ('@a = global i32 1\n@"\\01a" = global i32 2', "defined twice"),
            ("@a = constant [8589934592 x i8] zeroinitializer", "larger than"),
            ("@x = external global i8\n@y = external global i8\n"
             "@a = global i64 sub (i64 ptrtoint (ptr @x to i64), i64 ptrtoint (ptr @y to i64))", "crosses sections"),
        ]:
            with self.subTest(text):
                result = attempt(TESSERA, "-filetype=obj", stdin=text.encode())
                self.assertEqual(result.returncode, 1)
                self.assertIn(message, result.stderr.decode())
