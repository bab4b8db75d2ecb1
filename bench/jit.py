#!/usr/bin/env python3
"""Times Tessera's JIT beside LLVM's ORC, and prints a Markdown table. Only this benchmark links with LLVM."""

import platform

from measure import print_row
from programs import HERE, WORK, WORKLOADS, Program, programs, run

LIBRARIES = HERE.parent / "build/lib"


def main() -> None:
    cases = [(Program("small", [WORKLOADS / "small.c"], [], []), "find", 200), (programs()[0], "main", 2)]
    llvm = run(["llvm-config-22", "--cflags", "--ldflags", "--libs"]).decode().split()
    run(["c++", "-std=c++20", "-O2", HERE / "jit.cpp", f"-I{HERE.parent}/include", f"-L{LIBRARIES}", "-ltessera",
         f"-Wl,-rpath,{LIBRARIES}", *llvm, "-o", WORK / "jit"])
    print_row("Module", "ORC, ms", "Tessera, ms", "Speed-up, wall", "Speed-up, CPU")
    print_row("---", *["---:"] * 4)
    for program, function, rounds in cases:
        printed = run([WORK / "jit", program.bitcode(platform.machine()), function, str(rounds)])
        orc, ours, orc_cpu, our_cpu = map(float, printed.split())
        print_row(program.name, f"{orc / 1000:.3f}", f"{ours / 1000:.3f}", f"{orc / ours:.1f}",
                  f"{orc_cpu / our_cpu:.1f}")


if __name__ == "__main__":
    main()
