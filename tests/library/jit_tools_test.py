"""What gdb and perf are told of the JIT's code."""

import re
from pathlib import Path

from harness.tools import BUILD, ROOT, TESSERA, Argument, FileTest, attempt, run

HOST = r"""
#include <stdio.h>
#include <stdlib.h>
#include <tessera.h>
#include <unistd.h>
int main(int argc, char** argv) {
  static char ir[1 << 16];
  char* message;
  tessera_jit* jit = tessera_jit_new(0, 0, &message);
  if (!jit) return puts(message), 1;
  tessera_jit_show_to(jit, atoi(argv[1]));
  printf("%d\n", getpid());
  for (int i = 2; i < argc; ++i) {
    tessera_module* module = tessera_jit_add(jit, ir, fread(ir, 1, sizeof ir, fopen(argv[i], "r")), 0, &message);
    if (!module) return puts(message), 1;
    int (*outer)(int) = tessera_jit_lookup(jit, "outer");
    printf("%lx %zx outer\n", (unsigned long)outer, tessera_jit_size(jit, "outer"));
    outer(i + 18);
    tessera_jit_remove(jit, module);
  }
}
"""
PROGRAM = """int total = 7;
__attribute__((noinline)) static int inner(int count, const char* word) {
  int doubled = 2 * count;
  return total += doubled + *word;
}
int outer(int seed) {
  return inner(seed + 1, "apple") + 1;
}
int main(void) { return outer(20) == 0; }
"""


class ToolsTest(FileTest):
    def setUp(self) -> None:
        super().setUp()
        self.host = self.directory / "host"
        run("clang", "-w", self.write("host.c", HOST), f"-I{ROOT}/include", f"-L{BUILD}/lib", "-ltessera",
            f"-Wl,-rpath,{BUILD}/lib", "-o", self.host)

    def module(self, name: str, *flags: str) -> Path:
        run("clang", *flags, "-c", "-emit-llvm", self.write(f"{name}.c", PROGRAM), "-o", self.directory / name)
        return self.directory / name

    def gdb(self, commands: list[str], *program: str | Path) -> str:
        result = attempt("gdb-multiarch", "-nx", "-batch", "-ex", "set breakpoint pending on",
                         *(word for command in commands for word in ("-ex", command)), "--args", *program)
        self.assertNotIn(b"/proc/", result.stderr)
        return result.stdout.decode()

    def test_gdb_shows_names_lines_and_variables(self) -> None:
        first, second = self.module("first", "-g"), self.module("second", "-g")
        commands = ["break first.c:4", "break second.c:4", "run", "bt", "p doubled", "p total", "continue", "bt"]
        programs: list[list[Argument]] = [[TESSERA, "--run", first], [self.host, "1", first, second]]
        for program in programs:
            shown = self.gdb(commands, *program)
            self.assertRegex(shown, r'#0  inner \(count=21, word=.* "apple"\) at \S*first.c:4\n'
                                    r"#1 .* in outer \(seed=20\) at \S*first.c:7\n#2 .* in main ")
            self.assertIn("$1 = 42\n$2 = 7\n", shown)
        self.assertRegex(shown, r"#1 .* in outer \(seed=21\) at \S*second.c:7\n#2 .* in main ")

    def test_gdb_shows_names_with_no_debug_information_and_only_if_asked(self) -> None:
        commands, module = ["break inner", "run", "bt"], self.module("plain")
        self.assertRegex(self.gdb(["set environment TESSERA_JIT_TOOLS=gdb", *commands], self.host, "0", module),
                         r"#0 .* in inner \(\)\n#1 .* in outer \(\)\n#2 .* in main ")
        self.assertIn("exited normally", self.gdb(commands, self.host, "0", module))

    def test_perf_gets_each_name_at_an_address_of_its_own(self) -> None:
        module = self.module("plain")
        for command, is_asked in (([str(self.host), "2"], True), ([str(self.host), "0"], False),
                                  (["env", "TESSERA_JIT_TOOLS=gdb,perf", str(self.host), "0"], True)):
            process, *functions = run(*command, module, module).splitlines()
            path = Path(f"/tmp/perf-{process}.map")
            self.assertEqual(path.exists(), is_asked)
            self.assertEqual(len(set(functions)), 2 if is_asked else 1)
            if is_asked:
                lines = path.read_text()
                path.unlink()
                self.assertEqual(re.findall(".* outer", lines), functions)
                self.assertEqual(lines.count(" inner\n"), 2)

    def test_an_unknown_tool_is_an_error(self) -> None:
        self.assertEqual(attempt("env", "TESSERA_JIT_TOOLS=gdb,oprofile", self.host, "0").stdout,
                         b"TESSERA_JIT_TOOLS takes gdb and perf, not 'oprofile'\n")
