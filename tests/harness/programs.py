"""A base class for tests that build small programs from C, with flags of their own."""

import re
from collections.abc import Iterator
from pathlib import Path

from harness.targets import Target
from harness.tools import TESSERA, FileTest, run


class ProgramTest(FileTest):
    def objects(self, target: Target, source: str, flags: str, *options: str, language: str = "c") -> Iterator[Path]:
        """Compiles it in each way that Tessera can: at two levels, and to an object or through the assembler."""
        for level, file_type in (("-O2", "obj"), ("-O2", "asm"), ("-O0", "obj")):
            module, code = self.directory / "module.bc", self.directory / "code.o"
            text = self.directory / "code.s"
            run(*target.clang, level, *flags.split(), "-c", "-emit-llvm", "-x", language, "-", "-o", module,
                stdin=source.encode())
            run(TESSERA, level, "-verify-machineinstrs", f"-filetype={file_type}",
                f"-relocation-model={'static' if '-fno-pic' in flags else 'pic'}", *options, module, "-o",
                code if file_type == "obj" else text)
            if file_type == "asm":
                run(f"{target.tools or target.triple}-gcc", "-c", text, "-o", code)
            yield code

    def link_and_run(self, target: Target, *inputs: str | Path, runner: list[str] | None = None) -> str:
        program = self.directory / "program"
        target.link(program, *inputs)
        return run(*(target.runner() if runner is None else runner), program, cwd=self.directory)


def instructions(code: Path) -> list[str]:
    """Each on one line, with single spaces, and after it the symbol of its relocation if it has one."""
    text = run("llvm-objdump", "-dr", "--no-show-raw-insn", "--no-leading-addr", code)
    text = re.sub(r"\n\s+R_\w+\s+", " ", text)
    return [" ".join(line.split()) for line in text.splitlines() if line[:1].isspace() and line.strip()]
