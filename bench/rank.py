#!/usr/bin/env python3
"""Ranks the functions of some modules by the bytes that Tessera's code has over llc's, and the mnemonics likewise."""

import argparse
import re
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from programs import HERE, run

FUNCTION = re.compile(r"[0-9a-f]+ <(?!\$)(.+)>:")
INSTRUCTION = re.compile(r" *[0-9a-f]+: ([0-9a-f ]+)\t(\S+)")


@dataclass
class Costs:
    functions: Counter[str] = field(default_factory=Counter)
    mnemonics: Counter[str] = field(default_factory=Counter)

    def add(self, module: Path, code: Path) -> None:
        function = ""
        for line in run(["llvm-objdump-22", "--disassemble", code]).decode(errors="replace").splitlines():
            if heading := FUNCTION.fullmatch(line):
                function = f"{module}: {heading[1]}"
            elif instruction := INSTRUCTION.match(line):
                size = len(instruction[1].replace(" ", "")) // 2
                self.functions[function] += size
                self.mnemonics[instruction[2]] += size


def compiles(tool: str | Path, options: list[str], module: Path, code: Path) -> bool:
    command = [tool, *options, "-relocation-model=pic", "-filetype=obj", module, "-o", code]
    return subprocess.run(command, stderr=subprocess.DEVNULL).returncode == 0


def print_ranking(title: str, ours: Counter[str], theirs: Counter[str], count: int) -> None:
    print(f"{'over':>8} {'Tessera':>8} {'llc':>8}  {title}")
    for name in sorted(ours, key=lambda each: theirs[each] - ours[each])[:count]:
        print(f"{ours[name] - theirs[name]:8} {ours[name]:8} {theirs[name]:8}  {name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options, such as -mtriple=, go to both.")
    parser.add_argument("modules", nargs="+", type=Path)
    parser.add_argument("--tessera", type=Path, default=HERE.parent / "build/bin/tessera")
    parser.add_argument("--top", type=int, default=20, help="how many of each to list")
    arguments, options = parser.parse_known_args()

    ours, theirs = Costs(), Costs()
    with tempfile.TemporaryDirectory() as folder:
        our_code, their_code = Path(folder, "ours.o"), Path(folder, "theirs.o")
        for module in arguments.modules:
            if (compiles(arguments.tessera, options, module, our_code)
                    and compiles("llc-22", options, module, their_code)):
                ours.add(module, our_code)
                theirs.add(module, their_code)
            else:
                print(f"{module} is left out, since one of the two refuses it", file=sys.stderr)
    if not theirs.functions:
        sys.exit("there is no code to compare")
    print_ranking("function", ours.functions, theirs.functions, arguments.top)
    print_ranking("mnemonic", ours.mnemonics, theirs.mnemonics, arguments.top)
    print(f"In all, {ours.functions.total() / theirs.functions.total():.3f} of llc's bytes.")


if __name__ == "__main__":
    main()
