#!/usr/bin/env python3
"""Compiles random programs with Tessera and with llc, runs both, and shrinks each difference to one function."""

import argparse
import os
import platform
import random
import re
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import TypeVar

import random_ir
from random_values import Machine

CPUS = {
    "x86_64": ("x86-64", "x86-64", "x86-64-v2", "sandybridge", "x86-64-v3", "x86-64-v3"),
    "i686": ("pentium4", "prescott", "haswell", "i686"),
    "win64": ("x86-64", "x86-64-v2", "x86-64-v3"),
    "aarch64": ("generic", "generic", "neoverse-n1"),
    "arm": ("generic", "cortex-a8", "cortex-a15"),
    "thumb": ("generic", "cortex-a8", "cortex-a15"),
    "thumb1": ("arm1136j-s",),
    "riscv64": ("sifive-u74", "sifive-u74", "sifive-p550"),  # QEMU 7.2 lacks what later ones add
    "s390x": ("z10", "z196", "zEC12", "z13", "z15"),
}
# llc takes RISC-V's ABI from its command line.
CPU_OPTIONS = {"sifive-u74": ["-mattr=+d", "-target-abi=lp64d"], "sifive-p550": ["-mattr=+d,+zbs", "-target-abi=lp64d"]}
LLC = ["llc-22", "-global-isel=0"]  # GlobalISel, AArch64's default at -O0, gets some wide types wrong
ORACLE_SECONDS = 1  # of CPU time; a program that runs longer under llc is left out
OUR_SECONDS = 20
CLANG_FLAGS = {"thumb": ["-mthumb"], "thumb1": ["-mthumb"], "win64": ["--sysroot=/usr"]}
TOOLS = {"win64": "x86_64-w64-mingw32", "arm": "arm-linux-gnueabihf", "thumb": "arm-linux-gnueabihf",
         "thumb1": "arm-linux-gnueabi"}
FRONT_END_LEVELS = ("-O2", "-O1", "-O3", "-Os", "-O2", "-O0", "-Oz")
UNOPTIMISED = ["-O2", "-Xclang", "-disable-llvm-passes"]
CSMITH_FUNCTIONS = (4, 5, 5, 6, 5, 4, 5, 6, 10)  # Csmith's own time grows much faster than its programs do

Choice = TypeVar("Choice")


class Failed(Exception):
    """A command did not succeed."""


def run(*command: str | Path, seconds: float = 600, folder: Path | None = None) -> bytes:
    try:
        done = subprocess.run(command, capture_output=True, timeout=seconds, cwd=folder, stdin=subprocess.DEVNULL)
    except subprocess.TimeoutExpired:
        raise Failed(f"{command[0]} did not end in {seconds} s") from None
    if done.returncode:
        raise Failed(f"{command[0]} exits {done.returncode}: {done.stderr.decode(errors='replace')[:300].strip()}")
    return done.stdout


def wine(work: Path, program: str) -> list[str]:
    return ["env", "WINEDEBUG=-all", f"WINEPREFIX={work}/wine", "WINEDLLOVERRIDES=mscoree,mshtml,winedbg.exe=",
            f"/usr/lib/wine/{program}"]


@contextmanager
def wine_server(work: Path) -> Iterator[None]:
    """Otherwise Wine boots for each program."""
    (work / "wine").mkdir(parents=True, exist_ok=True)
    for command in ([*wine(work, "wineserver64"), "--persistent=600"], [*wine(work, "wine64"), "wineboot"]):
        subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        yield
    finally:
        subprocess.run([*wine(work, "wineserver64"), "--kill"])


def with_lanes_shifted_out(module: str) -> str:
    """Replaces each bitcast from an integer to integer lanes with shifts."""
    def shifts(cast: re.Match[str]) -> str:
        name, whole, value, lanes, bits = cast[1], cast[2], cast[3], int(cast[4]), int(cast[5])
        order = range(lanes)[::-1 if 'datalayout = "E' in module else 1]
        vector, lines = "poison", []
        for lane, place in enumerate(order):
            stem = f"%lane{lane}.{name}"
            lines += [f"{stem}.shifted = lshr {whole} {value}, {place * bits}",
                      f"{stem} = trunc {whole} {stem}.shifted to i{bits}",
                      f"{stem}.in = insertelement <{lanes} x i{bits}> {vector}, i{bits} {stem}, i32 {lane}"]
            vector = f"{stem}.in"
        return "\n".join([*lines, f"%{name} = bitcast <{lanes} x i{bits}> {vector} to <{lanes} x i{bits}>"])

    return re.sub(r"%([\w.]+) = bitcast (i\d+) (%[\w.]+) to <(?!1 )(\d+) x i(\d+)>", shifts, module)


@dataclass(frozen=True)
class Case:
    target: str
    kind: str
    seed: int
    work: Path
    optimize: bool

    @property
    def folder(self) -> Path:
        return self.work / f"{self.target}-{self.kind}-{self.seed}{'-raw' * self.optimize}"

    @property
    def triple(self) -> str:
        if self.target == "thumb1":
            return "thumbv6-unknown-linux-gnueabi"
        return f"{self.target}v7-unknown-linux-gnueabihf" if self.is_arm else self.tools

    @property
    def tools(self) -> str:
        return TOOLS.get(self.target, f"{self.target}-linux-gnu")

    @property
    def is_arm(self) -> bool:
        return self.tools.startswith("arm")

    def pick(self, choices: Sequence[Choice]) -> Choice:
        return random.Random(f"{self.seed}{choices}").choice(choices)

    @property
    def module(self) -> Path:
        return self.folder / "module.bc"

    def write_module(self) -> None:
        cpu = self.pick(CPUS[self.target])
        if self.kind == "csmith":
            run("csmith", "--seed", str(self.seed), "--max-funcs", str(self.pick(CSMITH_FUNCTIONS)), "-o", "source.c",
                folder=self.folder)
            cpu_flag = "-mcpu" if self.is_arm or self.target in ("aarch64", "riscv64") else "-march"
            run("clang-22", f"--target={self.triple}", f"{cpu_flag}={cpu}", *CLANG_FLAGS.get(self.target, []),
                *(UNOPTIMISED if self.optimize else [self.pick(FRONT_END_LEVELS)]), "-w", "-I/usr/include/csmith",
                "-fPIE", "-c", "-emit-llvm", "source.c", "-o", self.module, folder=self.folder)
        else:
            (self.folder / "source.ll").write_text(random_ir.generate(self.seed, Machine(self.target, cpu)))
            run("opt-22", f"-mtriple={self.triple}", f"-mcpu={cpu}", "source.ll", "-o", self.module, folder=self.folder)

    def compile(self, command: list[str], module: Path) -> Path:
        code = module.with_suffix(".o")
        more = CPU_OPTIONS.get(self.pick(CPUS[self.target]), [])
        run(*command, *more, "-relocation-model=pic", "-filetype=obj", module, "-o", code)
        return code

    def output(self, objects: list[Path], seconds: int) -> bytes:
        program = self.folder / "program.exe"
        limits = ["prlimit", f"--cpu={seconds}", "--core=0"]
        if self.target == "win64":
            run(f"{self.tools}-gcc", "-static", *objects, "-o", program, "-latomic")
            return run(*limits, *wine(self.work, "wine64"), program)
        run(f"{self.tools}-gcc", *objects, "-o", program, "-lm", "-latomic")
        machine = self.tools.split("-")[0]
        emulator = [] if machine == platform.machine() else [
            f"qemu-{machine.replace('i686', 'i386')}", "-L", f"/usr/{self.tools}",
            "-E", f"LD_LIBRARY_PATH=/usr/{self.tools}/lib"]
        return run(*limits, *emulator, program)

    def llc_output(self, level: str, module: Path, seconds: int) -> bytes:
        """llc 22 lets some frozen vectors change, but the right answer is known."""
        return self.output([self.compile([*LLC, level], module)], seconds).replace(b"unfrozen=1", b"unfrozen=0")

    def expected(self) -> bytes | None:
        """What llc's build prints, kept for later runs; None if it fails or is slow."""
        answer, left_out = self.folder / "expected", self.folder / "left-out"
        if not answer.exists() and not left_out.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            try:
                self.write_module()
                answer.write_bytes(self.llc_output("-O0", self.module, ORACLE_SECONDS))
            except Failed as failure:
                left_out.write_text(str(failure))
        return answer.read_bytes() if answer.exists() else None

    def fault(self, command: list[str], module: Path, rest: list[Path], disputed: Container[bytes] = ()) -> str:
        try:
            printed = self.output([self.compile(command, module), *rest], OUR_SECONDS)
        except Failed as failure:
            return str(failure)
        lines = zip_longest(printed.splitlines(), (self.expected() or b"").splitlines(), fillvalue=b"")
        wrong = [ours.decode(errors="replace") for ours, its in lines if ours != its and its not in disputed]
        return f"prints something else: {wrong[0]}" if wrong else ""

    def fails_with(self, command: list[str], functions: list[str], fault: str) -> bool:
        """Whether the program fails in that way when Tessera compiles only these functions, and llc the rest."""
        ours, others = self.folder / "ours.bc", self.folder / "others.bc"
        names = [f"--func={name}" for name in functions]
        run("llvm-extract-22", *names, self.module, "-o", ours)
        run("llvm-extract-22", "--delete", *names, self.module, "-o", others)
        return self.fault(command, ours, [self.compile([*LLC, "-O0"], others)]).split(":")[0] == fault.split(":")[0]

    def shrink(self, command: list[str], fault: str) -> str:
        functions = re.findall(r"^define [^@]*@([\w.]+)", run("llvm-dis-22", self.module, "-o", "-").decode(), re.M)
        if named := re.match(r"prints something else: (f\d+) ", fault):  # random IR prints a line for each function
            functions = [named[1]]
        while len(functions) > 1:
            halves = functions[:len(functions) // 2], functions[len(functions) // 2:]
            if not (failing := next((half for half in halves if self.fails_with(command, half, fault)), None)):
                break
            functions = failing
        shrunk = self.folder / "shrunk.ll"
        run("llvm-extract-22", *(f"--func={name}" for name in functions), self.module, "-S", "-o", shrunk)
        return f"{', '.join(functions)} in {shrunk}"

    def disputed_lines(self) -> set[bytes]:
        """Those on which llc disagrees with itself, at -O2 or once vectors are scalars: llc 22 does not extend the lane
        of a <1 x i48> before it uses it, and on a big-endian target can lose an integer that is cast to an odd number
        of lanes."""
        spelled, scalars = self.folder / "spelled.ll", self.folder / "scalars.bc"
        spelled.write_text(with_lanes_shifted_out(run("llvm-dis-22", self.module, "-o", "-").decode()))
        run("opt-22", "-passes=scalarizer", spelled, "-o", scalars)
        disputed = set()
        for level, module in (("-O2", self.module), ("-O0", scalars)):
            with suppress(Failed):
                printed = self.llc_output(level, module, OUR_SECONDS)
                disputed |= set((self.expected() or b"").splitlines()) - set(printed.splitlines())
        return disputed

    def check(self, tessera: str) -> str:
        if self.expected() is None:
            reason = (self.folder / "left-out").read_text().splitlines()[0]
            print(f"skip {self.folder.name}: {reason}", flush=True)
            return "skipped"
        status = "passed"
        for level in ["-optimize"] if self.optimize else ["-O2", "-O0"]:
            command = [tessera, level, "-verify-machineinstrs", "--threads=1"]
            if not self.fault(command, self.module, []):
                continue
            if fault := self.fault(command, self.module, [], self.disputed_lines()):
                print(f"FAIL {self.folder.name} at {level}: {fault}\n     {self.shrink(command, fault)}", flush=True)
                return "failed"
            print(f"skip {self.folder.name} at {level}: llc disagrees with itself", flush=True)
            status = "skipped"
        return status


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tessera")
    parser.add_argument("--target", choices=[*CPUS, "all"], default="x86_64", help="all gives each a turn")
    parser.add_argument("--csmith", type=int, default=100, metavar="N", help="how many Csmith programs")
    parser.add_argument("--ir", type=int, default=25, metavar="N", help="how many programs of random IR")
    parser.add_argument("--optimize", action="store_true", help="test the optimiser, on Csmith's unoptimised IR")
    parser.add_argument("--first-seed", type=int, default=random.randrange(1 << 30), help="a fresh one if left out")
    parser.add_argument("--work", type=Path, default=Path("build/differential"), help="where the programs go")
    parser.add_argument("--keep", action="store_true", help="keep passing programs, to try them again quickly")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    print(f"seeds from {options.first_seed}", flush=True)

    def check(case: Case) -> str:
        status = case.check(options.tessera)
        if status != "failed" and not options.keep:
            shutil.rmtree(case.folder)
        return status

    targets, work = list(CPUS) if options.target == "all" else [options.target], options.work.resolve()
    cases = [Case(targets[seed % len(targets)], kind, seed, work, options.optimize)
             for kind, count in (("ir", options.ir), ("csmith", options.csmith))
             for seed in range(options.first_seed, options.first_seed + count)]
    with wine_server(work) if "win64" in targets else nullcontext(), ThreadPoolExecutor(options.jobs) as pool:
        counts = Counter(pool.map(check, cases))
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    return int(counts["failed"] > 0)


if __name__ == "__main__":
    sys.exit(main())
