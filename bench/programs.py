"""The programs that are measured: their sources, from Debian's source packages, and their bitcode."""

import os
import re
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

HERE = Path(__file__).resolve().parent
WORKLOADS = HERE / "workloads"
WORK = HERE.parent / "build" / "bench"
SOURCES = WORK / "sources"
PACKAGES = ("lua5.4", "sqlite3", "libzstd", "bzip2")
TRIPLES = {**{name: f"{name}-linux-gnu" for name in ("x86_64", "i686", "aarch64", "riscv64", "s390x")},
           **dict.fromkeys(("arm", "thumb"), "arm-linux-gnueabihf"), "thumb1": "arm-linux-gnueabi"}
CLANG_FLAGS = {"arm": ["-marm"], "thumb": ["-mthumb", "-mfpu=neon"], "thumb1": ["-mthumb", "-march=armv6"]}
MODES = {"optimised": ["-O2"], "debug": ["-O0", "-g"], "small": ["-Oz"],
         "raw": ["-O2", "-Xclang", "-disable-llvm-passes"]}

Command = list[str | Path]


def run(command: Command, cwd: Path | None = None) -> bytes:
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE).stdout


@dataclass(frozen=True)
class Program:
    name: str
    sources: list[Path]
    flags: list[str]
    arguments: list[Path]  # the amount of work follows these

    def bitcode(self, target: str, mode: str = "optimised") -> Path:
        """The whole program as one module."""
        module = WORK / f"{self.name}-{target}-{mode}.bc"
        if not module.exists():
            with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
                parts = [Path(folder, f"{number}.bc") for number in range(len(self.sources))]
                list(pool.map(partial(self.compile_source, target, mode), self.sources, parts))
                run(["llvm-link-22", *parts, "-o", module])
        return module

    def compile_source(self, target: str, mode: str, source: Path, output: Path) -> None:
        run(["clang-22", f"--target={TRIPLES[target]}", *CLANG_FLAGS.get(target, []),
             *MODES[mode], "-w", "-c", "-emit-llvm", *self.flags, source, "-o", output])


def source_package_options(folder: Path) -> list[str]:
    """Options that make apt see source packages, while the system's own settings stay as they are."""
    for part in ("parts", "lists/partial"):
        (folder / part).mkdir(parents=True)
    apt = Path("/etc/apt")
    for path in [apt / "sources.list", apt / "sources.list.d/debian.sources"]:
        if path.exists():
            text = re.sub(r"(?m)^Types:.*", "Types: deb-src", path.read_text())
            (folder / "parts" / path.name).write_text(re.sub(r"(?m)^deb ", "deb-src ", text))
    return [f"-oDir::Etc::SourceParts={folder}/parts", "-oDir::Etc::SourceList=/dev/null",
            f"-oDir::State::Lists={folder}/lists", "-oDir::Cache::pkgcache=", "-oDir::Cache::srcpkgcache="]


def fetch_sources() -> None:
    if SOURCES.exists():
        return
    WORK.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        apt = ["apt-get", *source_package_options(folder)]
        run([*apt, "update"])
        for package in PACKAGES:
            run([*apt, "source", "--download-only", f"{package}/bookworm"], folder)
            (archive,) = folder.glob(f"{package}_*.orig.tar.?z")
            unpacked = folder / "sources" / package
            unpacked.mkdir(parents=True)
            run(["tar", "-xf", archive, "-C", unpacked, "--strip-components=1"])
        run(["sh", "-c", "./configure && make sqlite3.c"], folder / "sources" / "sqlite3")
        shutil.move(folder / "sources", SOURCES)


def programs() -> list[Program]:
    fetch_sources()
    lua, sqlite, zstd, bzip2 = (SOURCES / name for name in ("lua5.4/src", "sqlite3", "libzstd/lib", "bzip2"))
    corpus = sqlite / "sqlite3.c"  # what the compressors compress
    lua_files = sorted(path for path in lua.glob("*.c") if path.name != "luac.c")
    zstd_files = sorted(path for part in ("common", "compress", "decompress") for path in (zstd / part).glob("*.c"))
    bzip2_names = "blocksort bzlib compress crctable decompress huffman randtable".split()
    return [
        Program("lua", lua_files, [], [WORKLOADS / "mix.lua"]),
        Program("sqlite", [corpus, WORKLOADS / "sqlite.c"], [f"-I{sqlite}", "-DSQLITE_THREADSAFE=0"], []),
        Program("zstd", [*zstd_files, WORKLOADS / "zstd.c"], [f"-I{zstd}", "-DZSTD_DISABLE_ASM"], [corpus]),
        Program("bzip2", [*(bzip2 / f"{name}.c" for name in bzip2_names), WORKLOADS / "bzip2.c"], [f"-I{bzip2}"],
                [corpus]),
    ]


def small_programs() -> list[Program]:
    """Too small to say much about compile time, so they are measured only on request."""
    return [Program("loops", [WORKLOADS / "loops.c"], [], []),
            Program("containers", [WORKLOADS / "containers.cc"], [], [])]
