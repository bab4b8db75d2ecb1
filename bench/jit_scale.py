#!/usr/bin/env python3
"""Measures the JIT's memory and the cost of a throw with many modules, and prints a Markdown table."""

import argparse

from measure import print_row
from programs import HERE, WORK, run

LIBRARIES = HERE.parent / "build/lib"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int, nargs="?", default=1_000_000, help="of modules, and of cycles")
    count = parser.parse_args().count
    if count < 100:
        parser.error("the count must be at least 100")
    WORK.mkdir(parents=True, exist_ok=True)
    run(["c++", "-std=c++20", "-O2", HERE / "jit_scale.cpp", f"-I{HERE.parent}/include", f"-L{LIBRARIES}", "-ltessera",
         f"-Wl,-rpath,{LIBRARIES}", "-o", WORK / "jit_scale"])
    print_row("Measure", "Figure")
    print_row("---", "---:")
    for kind in ("live", "cycles"):
        print(run([WORK / "jit_scale", kind, str(count)]).decode(), end="", flush=True)


if __name__ == "__main__":
    main()
