"""Debug information: llvm-dwarfdump verifies it, gdb uses it, and it leaves the code as it was."""

import json
import os
import re
import subprocess
import time
from pathlib import Path

from harness.targets import RISCV, S390X, TARGETS, X86, Target
from harness.tools import ROOT, TESSERA, FileTest, run

C_PROGRAM, CXX_PROGRAM = ROOT / "tests/inputs/debuggee.c", ROOT / "tests/inputs/debuggee.cc"
UNOPTIMISED = ("-O2", "-Xclang", "-disable-llvm-passes")

# Each command, and a pattern for what it prints.
C_SESSION = [
    ("tbreak INLINED", ""),
    ("continue", r"side \(from=(from@entry=)?1, to=11\) at .*debuggee.c:INLINED"),
    ("print length", "= 10$"),
    ("backtrace", r"#0  side .*\n#1 .*area \(box=.*, scale=(scale@entry=)?5000000000, ratio=.*, "
                  r"bias=(bias@entry=)?-2 .*\n#2 .* main \(\) at .*:CALL"),
    ("break LOOP if i == 2", ""),
    ("continue", "debuggee.c:LOOP"),
    ("print {total, (long)total_before, (long)calls}", r"= \{50, 35, 13\}"),
    ("print ratio", "= 2.5$"),
    ("print *box", r'= \{name = 0x\w+ "box", corners = \{\{x = 1, y = 2\}, \{x = 11, y = 22\}\}, colour = kRed, '
                   r"filled = 1, layer = -3, \{radius = 1.5, bits = 1069547520\}, "
                   r"next = 0x\w+, measure = 0x\w+ <area>"),
    ("print table", r"= \{\{1, 2, 3\}, \{4, 5, 6\}\}"),
    ("whatis box->measure", r"long \(\*\)\(const struct shape \*, long long, double, signed char\)"),
    ("up", ":CALL"),
    ("print box.next == &box", "= 1$"),
    ("tbreak ARRAY", ""),
    ("continue", r"sum \(count=(count@entry=)?3\)"),
    ("print values", r"= \{30, 20, 10\}"),
    ("finish", r"Value returned is \$\d+ = 13"),
]
CXX_SESSION = [
    ("tbreak METHOD", ""),
    ("continue", r"zoo::Herd<short, 2>::heaviest \(this=.*, least=@0x\w+: 8\)"),
    ("print weights_", r"= \{7, 9\}"),
    ("print *this", r"<zoo::Animal> = \{.*static kMostLegs = 750, static count = 12, diet = zoo::Diet::Meat"),
    ("ptype *this", r"(?s)\[with T = short\].*private:\s+T weights_\[2\];.*virtual int legs\(void\) const"),
    ("up", r"main \(\)"),
    ("print Animal::count", "= 12$"),
    ("print member", "= &zoo::Animal::diet"),
]


class DebugTest(FileTest):
    def compile(self, module: Path, *flags: str) -> Path:
        output = self.directory / ("program.s" if "-filetype=asm" in flags else "program.o")
        run(TESSERA, "-filetype=obj", *flags, module, "-o", output)
        return output

    def module(self, target: Target, source: Path, *flags: str, clang: str = "clang") -> Path:
        module = self.directory / ("module.ll" if "-S" in flags else "module.bc")
        run(clang, *target.clang[1:], "-fPIE", "-emit-llvm", "-c", *flags, source, "-o", module)
        return module

    def converse(self, target: Target, source: Path, code: Path, session: list[tuple[str, str]]) -> None:
        program = self.directory / "program"
        target.link(program, code, "-lstdc++")
        run("llvm-dwarfdump", "--verify", program)
        marks = {match[1]: str(number) for number, line in enumerate(source.read_text().splitlines(), 1)
                 if (match := re.search(r"// ([A-Z]+)$", line))}

        def with_lines(text: str) -> str:
            return re.sub(r"\b[A-Z]+\b", lambda word: marks.get(word[0], word[0]), text)

        commands = [part for command, _ in session for part in ("-ex", "echo ===", "-ex", with_lines(command))]
        answers = self.gdb(target, program, commands).split("===")[1:]
        self.assertEqual(len(answers), len(session))
        for (command, pattern), answer in zip(session, answers):
            self.assertRegex(answer, with_lines(pattern) or ".", command)

    def gdb(self, target: Target, program: Path, commands: list[str]) -> str:
        """The emulator serves the host's programs too, since a container may forbid tracing."""
        socket = self.directory / "socket"
        socket.unlink(missing_ok=True)
        emulator = target.runners("")[-1]
        root = emulator[emulator.index("-L") + 1] if "-L" in emulator else "/"
        with subprocess.Popen([*emulator, "-g", socket, program], stderr=subprocess.DEVNULL) as debuggee:
            try:
                while not socket.exists() and debuggee.poll() is None:
                    time.sleep(0.01)
                return run("sh", "-c", 'gdb-multiarch "$@" 2>&1; true', "gdb", "-batch", "-nx",
                           "-ex", f"set sysroot {root}", "-ex", f"target remote {socket}",
                           "-ex", "break main", "-ex", "continue", *commands, program)
            finally:
                debuggee.kill()

    def test_c_on_every_target(self) -> None:
        for target in TARGETS:
            for level, version, form in (("-O0", 5, "obj"), ("-O2", 4, "obj"), ("-O2", 5, "asm"), ("-O2", 5, "obj")):
                with self.subTest(target=target.name, level=level, version=version, form=form):
                    module = self.module(target, C_PROGRAM, level, f"-gdwarf-{version}")
                    self.converse(target, C_PROGRAM, self.compile(module, level, f"-filetype={form}"), C_SESSION)

    def test_cxx_on_every_target(self) -> None:
        for target in TARGETS:
            for level, version, form in (("-O0", 4, "asm"), ("-O1", 5, "obj")):
                with self.subTest(target=target.name, level=level):
                    module = self.module(target, CXX_PROGRAM, level, f"-gdwarf-{version}")
                    code = self.compile(module, level, f"-filetype={form}")
                    self.converse(target, CXX_PROGRAM, code, CXX_SESSION)

    def test_split_on_every_target(self) -> None:
        entries, package = self.directory / "program.dwo", self.directory / "program.dwp"
        for target in TARGETS:
            # Module-level assembly sends the code, and the skeleton, through the assembler.
            for version, is_assembled in ((5, False), (4, False), (5, True), (4, True)):
                if (target, version, is_assembled) == (RISCV, 5, True):  # its assembler knows no lengths of code
                    continue
                with self.subTest(target=target.name, version=version, is_assembled=is_assembled):
                    module = self.module(target, C_PROGRAM, "-O2", "-g", "-S")
                    module.write_text(module.read_text() + 'module asm ".text"\n' * is_assembled)
                    code = self.compile(module, f"-dwarf-version={version}", f"-split-dwarf-file={entries}",
                                        f"-split-dwarf-output={entries}")
                    self.assertNotIn(b"total_before", code.read_bytes())
                    self.assertIn("no relocations", run("readelf", "-r", entries))
                    run("llvm-dwarfdump", "--verify", entries)
                    if target != S390X:  # llvm-dwp takes every file to be little-endian
                        run("llvm-dwp", entries, "-o", package)
                        run("llvm-dwarfdump", "--verify", package)
                        package.unlink()
                    self.converse(target, C_PROGRAM, code, C_SESSION)

    def test_split_entries_may_stay_in_the_object(self) -> None:
        code, program = self.directory / "kept.o", self.directory / "program"
        for form in ("obj", "asm"):
            module = self.module(X86, CXX_PROGRAM, "-O1", "-g")
            output = self.compile(module, f"-filetype={form}", f"-split-dwarf-file={code}")
            if form == "obj":
                output.replace(code)
            else:
                run("as", output, "-o", code)
            self.assertIn("DW_OP_GNU_push_tls_address", run("llvm-dwarfdump", "--name=errors", code))
            self.converse(X86, CXX_PROGRAM, code, CXX_SESSION)
            self.assertNotIn(".dwo", run("readelf", "-SW", program))

    def test_after_the_optimiser(self) -> None:
        for target in TARGETS:
            for source, session in ((C_PROGRAM, C_SESSION), (CXX_PROGRAM, CXX_SESSION)):
                with self.subTest(target=target.name, source=source.name):
                    module = self.module(target, source, *UNOPTIMISED, "-g")
                    self.converse(target, source, self.compile(module, "-optimize"), session)

    def test_intrinsics_and_records_in_text_and_bitcode(self) -> None:
        for clang in ("clang-14", "clang-19", "clang"):
            for source, session in ((C_PROGRAM, C_SESSION), (CXX_PROGRAM, CXX_SESSION)):
                with self.subTest(clang=clang, source=source.name):
                    text, bitcode = (
                        self.compile(self.module(X86, source, "-O1", "-g", form, clang=clang)).read_bytes()
                        for form in ("-S", "-c"))
                    self.assertTrue(text == bitcode)
                    self.converse(X86, source, self.directory / "program.o", session)

    def test_a_thread_local_variable_has_its_offset(self) -> None:
        code = self.compile(self.module(X86, CXX_PROGRAM, "-g"))
        self.assertIn("DW_OP_GNU_push_tls_address", run("llvm-dwarfdump", "--name=errors", code))
        self.assertRegex(run("llvm-readelf", "-r", code), r"R_X86_64_DTPOFF64 +0+ errors")

    def test_the_code_is_the_same_without_it(self) -> None:
        sources = [C_PROGRAM, *(ROOT / "tests/run" / name for name in ("exceptions.cc", "stack.c", "counted_loops.c"))]
        for target in TARGETS:
            for source in sources:
                for level, front_end in (("-O0", ["-O0"]), ("-O2", ["-O2"]), ("-optimize", UNOPTIMISED)):
                    standard = "-std=c++14" if source.suffix == ".cc" else "-std=gnu17"
                    module = self.module(target, source, *front_end, "-g", "-w", standard)
                    described = self.compile(module, level)
                    run("llvm-dwarfdump", "--verify", described)
                    listing = run("llvm-objdump", "-dr", described)
                    run("opt", "-strip-debug", module, "-o", module)
                    plain = run("llvm-objdump", "-dr", self.compile(module, level))
                    self.assertTrue(listing == plain, f"{target.name} {level} {source.name}")

    def test_optimised_variables_are_covered_as_well_as_by_llc(self) -> None:
        # tests/projects/run names a larger program.
        source = Path(os.environ.get("TESSERA_COVERED", ROOT / "tests/run/variadic.c"))

        def coverage(code: Path) -> float:
            figures = json.loads(run("llvm-dwarfdump", "--statistics", code))
            covered: int = figures["sum_all_variables(#bytes in parent scope covered by DW_AT_location)"]
            total: int = figures["sum_all_variables(#bytes in parent scope)"]
            return covered / total

        for target in TARGETS:
            module = self.module(target, source, "-O2", "-g")
            run("llc", "-O2", "-filetype=obj", module, "-o", self.directory / "llc.o")
            self.assertGreater(coverage(self.compile(module)), 0.9 * coverage(self.directory / "llc.o"))

    def test_the_callers_are_found_from_every_instruction(self) -> None:
        """ARM's own tables describe only calls, so there a profiler needs the debug information."""
        program, source = self.directory / "program", ROOT / "tests/run/unwinding.c"
        for target in TARGETS:
            for flags in (["-O0"], ["-O2"], ["-O2", "-fno-omit-frame-pointer", "-fstack-clash-protection"]):
                with self.subTest(target=target.name, flags=flags):
                    flags += ["-g"] if target.folder == "arm" else ["-funwind-tables"]
                    module = self.module(target, source, "-fno-optimize-sibling-calls", *flags)
                    target.link(program, self.compile(module, flags[0]))
                    answer = self.gdb(target, program, ["-x", str(ROOT / "tests/inputs/step.gdb")])
                    states = re.findall(r"^main at .*", answer, re.M)
                    self.assertGreater(len(states), 50, answer)
                    self.assertEqual(len(set(states)), 1, set(states))
                    self.assertIn("returned", answer)
