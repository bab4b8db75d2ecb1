"""Compiles a module, and checks that each function's final code does what its IR says."""

import argparse
import hashlib
import html
import json
import multiprocessing
import os
import shutil
import sys
import tempfile
import textwrap
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

from ..language.description import ROOT, Description
from ..language.syntax import DescriptionError
from ..prove.solver import Solver, SolverError
from .compilation import Compilation, CompilerError
from .record import Unknown
from .verdicts import EFFORT, REFUTED, UNKNOWN, VALIDATED, Judge, Verdict

FAILED = 2  # the exit status when nothing could be checked
SOLVER_MEGABYTES = 1500
DEEPEST = 20_000  # Python's limit on recursion


@dataclass
class Session:
    """What the workers inherit. Each starts its own solver."""
    compilation: Compilation
    judge: Judge


SESSIONS: list[Session] = []


def work(symbol: int) -> tuple[int, Verdict]:
    try:
        return symbol, SESSIONS[0].judge.verdict(SESSIONS[0].compilation.function(symbol))
    except Unknown as reason:
        return symbol, Verdict(UNKNOWN, str(reason))
    except (AssertionError, AttributeError, LookupError, StopIteration, TypeError, ValueError) as error:
        return symbol, Verdict(UNKNOWN, f"the validator has failed, with {error!r}")


def find_stage(symbol: int) -> tuple[int, str]:
    return symbol, SESSIONS[0].judge.first_wrong_stage(SESSIONS[0].compilation.function(symbol))


class Cache:
    """A file for each module's symbols and each version of the validator, with a line for each verdict."""

    def __init__(self, folder: Path | None, compilation: Compilation, effort: int) -> None:
        digest = hashlib.sha256(f"{effort} {compilation.head}".encode())
        for pattern in ("gen/**/*.py", "rules/**/*.tess", "src/targets/**/*.tess"):
            for path in sorted(ROOT.glob(pattern)):
                digest.update(path.read_bytes())
        self.path = folder / digest.hexdigest()[:32] if folder else None
        lines = self.path.read_text().splitlines() if self.path and self.path.exists() else []
        self.known = {key: Verdict(*rest) for key, *rest in (json.loads(line) for line in lines if line.endswith("]"))}
        if folder:
            folder.mkdir(parents=True, exist_ok=True)

    def add(self, key: str, verdict: Verdict) -> None:
        if self.path:
            with self.path.open("a") as file:
                file.write("\n" + json.dumps([key, *verdict]))


def show_progress(done: int, total: int) -> None:
    if sys.stderr.isatty():
        print(f"{done} of {total}" if done < total else "\033[K", end="\r", file=sys.stderr, flush=True)
    elif done % 100 == 0:
        print(f"{done} of {total}", file=sys.stderr, flush=True)


def decide(options: argparse.Namespace, command: list[str], folder: Path) -> Iterator[tuple[str, Verdict]]:
    """Refutations come last, since their stages take another compilation."""
    compilation = Compilation(command, folder)
    chosen = [each for each in compilation.lines if not options.function or compilation.name(each) in options.function]
    for name in set(options.function) - set(map(compilation.name, chosen)):
        raise Unknown(f"the module defines no function named '{name}'")
    judge = Judge(compilation.module, Description.load(compilation.module.target), Solver(megabytes=SOLVER_MEGABYTES),
                  options.effort)
    SESSIONS[:] = [Session(compilation, judge)]
    cache = Cache(options.cache, compilation, options.effort)
    cached = {each: verdict for each in chosen if (verdict := cache.known.get(compilation.digest(each)))}
    yield from ((compilation.name(symbol), verdict) for symbol, verdict in cached.items())
    longest_first = sorted(set(chosen) - set(cached), key=lambda each: -len(compilation.lines[each]))
    refuted = {}
    with multiprocessing.get_context("fork").Pool(options.jobs) as pool:
        for done, (symbol, verdict) in enumerate(pool.imap_unordered(work, longest_first), len(cached) + 1):
            if verdict.status == REFUTED:
                refuted[symbol] = verdict.detail
            else:
                cache.add(compilation.digest(symbol), verdict)
                yield compilation.name(symbol), verdict
            show_progress(done, len(chosen))
    if refuted:
        SESSIONS[:] = [Session(Compilation([*command, "-record-stages"], folder), judge)]
        with multiprocessing.get_context("fork").Pool(options.jobs) as pool:
            for symbol, stage in pool.imap(find_stage, sorted(refuted)):
                verdict = Verdict(REFUTED, f"{refuted[symbol]}\nthe first wrong stage: {stage}")
                cache.add(compilation.digest(symbol), verdict)
                yield compilation.name(symbol), verdict


def verdict_text(verdict: Verdict) -> str:
    first, _, rest = verdict.detail.partition("\n")
    return f"{verdict.status}{f': {first}' * bool(first)}\n{textwrap.indent(rest, '  ')}".rstrip()


def add_to_page(arguments: list[str], verdicts: dict[str, Verdict]) -> None:
    """The explorer shows each with its function."""
    words = [word for each in arguments for word in (each.split("=", 1) if each.startswith("-") else [each])]
    for page in [value for name, value in zip(words, words[1:]) if name in ("-explain", "--explain")][-1:]:
        with open(page, "a", encoding="latin-1") as file:  # a name's characters are its bytes
            file.writelines(f'<pre hidden class=verdict title="{html.escape(name)}">{html.escape(verdict_text(each))}'
                            "</pre>\n" for name, each in verdicts.items())


def parse_options() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(prog="tessera-validate", description=__doc__, allow_abbrev=False, add_help=False,
                                     usage="%(prog)s [OPTION]... [tessera's options]... MODULE")
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    parser.add_argument("--function", action="append", default=[], metavar="NAME", help="only this; may be repeated")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)), metavar="N",
                        help="default: all cores")
    parser.add_argument("--effort", type=int, default=EFFORT, metavar="N",
                        help=f"the work for each instruction before giving up; default: {EFFORT}")
    parser.add_argument("--cache", type=Path, default=caches / "tessera" / "validate", metavar="FOLDER",
                        help="where verdicts are kept; default: ~/.cache/tessera/validate")
    parser.add_argument("--no-cache", action="store_const", const=None, dest="cache", help="decide everything again")
    parser.add_argument("--verbose", action="store_true", help="also list what is validated")
    parser.add_argument("--compiler", default="tessera", metavar="FILE", help="default: the tessera beside this")
    parser.add_argument("--help", action="help", help="print this text")
    options, arguments = parser.parse_known_args(["--help" if each in ("-h", "-help") else each
                                                  for each in sys.argv[1:]])
    if options.jobs < 1 or options.effort < 1:
        parser.error("--jobs and --effort need at least 1")
    if all(each.startswith("-") and each != "-" for each in arguments):
        parser.error("name a module, or - for standard input")
    return options, arguments


def validate(options: argparse.Namespace, arguments: list[str], folder: Path) -> bool:
    if "-" in arguments:  # it may have to be read more than once
        with (folder / "input").open("wb") as file:
            shutil.copyfileobj(sys.stdin.buffer, file)
        arguments = [str(folder / "input") if each == "-" and before != "-o" else each
                     for before, each in zip(["", *arguments], arguments)]
    verdicts = {}
    for name, verdict in decide(options, [options.compiler, *arguments], folder):
        verdicts[name] = verdict
        if verdict.status != VALIDATED or options.verbose:
            print(f"{name.encode('latin-1').decode(errors='replace')}: {verdict_text(verdict)}", flush=True)
    add_to_page(arguments, verdicts)
    counts = Counter(each.status for each in verdicts.values())
    print(", ".join(f"{counts[status]} {status}" for status in (VALIDATED, REFUTED, UNKNOWN)))
    return not counts[REFUTED]


def main() -> None:
    sys.setrecursionlimit(DEEPEST)
    try:
        with tempfile.TemporaryDirectory() as folder:
            sys.exit(0 if validate(*parse_options(), Path(folder)) else 1)
    except (DescriptionError, SolverError, OSError, Unknown) as error:
        print(f"tessera-validate: error: {error}", file=sys.stderr)
    except CompilerError:
        pass
    sys.exit(FAILED)


if __name__ == "__main__":
    main()
