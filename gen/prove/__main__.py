"""Proves the rules of the descriptions. docs/proofs.md says what that means."""

import argparse
import multiprocessing
import os
import subprocess
import sys
import textwrap
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from typing import Iterator

from ..language.description import ROOT, where
from ..language.syntax import DescriptionError
from .decide import STEPS, Prover, Status, Verdict, fingerprint
from .ledger import LEDGER, read_ledger, write_ledger
from .solver import Solver, SolverError
from .theorems import Theorem, target_names, theorems

LEAST_SHARE = 0.95


@dataclass
class Session:
    """What the workers share. Each starts its own solver."""
    chosen: list[Theorem]
    prover: Prover
    trusted: dict[str, Status] = field(default_factory=dict)  # by fingerprint
    sampled: set[str] = field(default_factory=set)  # proved again, whatever the ledger says

    def settle(self, theorem: Theorem) -> tuple[str, Verdict]:
        try:
            claims = theorem.claims()
        except DescriptionError as error:
            return "", Verdict(Status.FAILED, str(error).removeprefix(f"{theorem.place}: "))
        key = fingerprint(claims)
        recorded = self.trusted.get(key)
        if recorded is not None and recorded > Status.LEMMA:  # what is only tested is always run again
            verdict = self.prover.tested(claims)
            return key, verdict if verdict.status == Status.FAILED else Verdict(recorded)
        if recorded is not None and theorem.name not in self.sampled:
            return key, Verdict(recorded)
        return key, self.prover.theorem(claims)


SESSIONS: list[Session] = []  # inherited by forked workers, since theorems cannot be pickled


def work(index: int) -> tuple[int, tuple[str, Verdict]]:
    return index, SESSIONS[0].settle(SESSIONS[0].chosen[index])


def settle_all(session: Session, jobs: int) -> Iterator[tuple[Theorem, str, Verdict]]:
    SESSIONS[:] = [session]
    with multiprocessing.get_context("fork").Pool(jobs) as pool:
        for index, (key, verdict) in pool.imap_unordered(work, range(len(session.chosen))):
            yield session.chosen[index], key, verdict


def choose(names: list[str]) -> list[Theorem]:
    everything = [theorem for target in target_names() for theorem in theorems(target)]
    for name in names:
        if not any(theorem.is_named(name) for theorem in everything):
            raise DescriptionError(f"nothing is named {name}; the targets are {', '.join(target_names())}")
    return [theorem for theorem in everything if not names or any(map(theorem.is_named, names))]


def report(theorem: Theorem, verdict: Verdict, verbose: bool) -> None:
    if verdict.status == Status.FAILED:
        source = f"\n  {theorem.rule.source}" if theorem.rule else ""
        detail = textwrap.indent(verdict.detail, "  ")
        print(f"{where(theorem.place)}: {theorem.name} failed:{source}\n{detail}", flush=True)
    elif verbose or verdict.detail:
        detail = f" ({verdict.detail})" if verdict.detail else ""
        print(f"{where(theorem.place)}: {theorem.name} {verdict.status.wording}{detail}", flush=True)


def show_progress(done: int, total: int) -> None:
    if sys.stderr.isatty():
        print(f"{done} of {total}" if done < total else "\033[K", end="\r", file=sys.stderr, flush=True)
    elif done % 200 == 0:
        print(f"{done} of {total}", file=sys.stderr, flush=True)


def summarise(statuses: dict[Theorem, Status], checks_shares: bool) -> bool:
    """Prints the totals, and says whether all is well. Traits count only where they are not proved."""
    is_well = Status.FAILED not in statuses.values()
    for target in sorted({theorem.target for theorem in statuses}):
        own = {theorem: status <= Status.LEMMA for theorem, status in statuses.items() if theorem.target == target}
        rules = [proved for theorem, proved in own.items() if theorem.rule and not theorem.maps_intrinsic]
        traits = [proved for theorem, proved in own.items() if not theorem.rule]
        is_enough = sum(rules) >= LEAST_SHARE * len(rules) or not checks_shares
        is_well &= is_enough
        print(f"{target}: {sum(rules)} of {len(rules)} rules proved, leaving out those that only map an intrinsic"
              f"{'' if is_enough else f', which is below {LEAST_SHARE:.0%}'}; {sum(traits)} of {len(traits)} traits")
    counts = Counter(status for theorem, status in statuses.items() if theorem.rule or status > Status.LEMMA)
    print(", ".join(f"{counts[status]} {status.wording}" for status in Status))
    return is_well


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tessera-prove", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME",
                        help="a target, `shared`, part of a rule's name such as x86/integer/add, or FILE.tess[:LINE]")
    parser.add_argument("-j", "--jobs", type=int, default=len(os.sched_getaffinity(0)), help="default: all cores")
    parser.add_argument("-v", "--verbose", action="store_true", help="also list what is proved")
    parser.add_argument("--list", action="store_true", help="only print the names")
    parser.add_argument("--cache", type=Path, metavar="FILE", help="where the solver's answers are kept")
    parser.add_argument("--no-cache", action="store_const", const=None, dest="cache", help="ask the solver everything")
    parser.add_argument("--steps", type=int, default=STEPS, help="the solver's effort for one query")
    parser.add_argument("--changed", action="store_true",
                        help="trust the ledger for what has not changed, and fail if too few rules are proved")
    parser.add_argument("--sample", type=int, default=0, metavar="N", help="with --changed, prove N others again")
    parser.add_argument("--seed", help="of the sample; default: the commit's hash")
    parser.add_argument("--record", action="store_true", help="write the statuses to the ledger")
    parser.add_argument("--ledger", type=Path, default=LEDGER, metavar="FILE", help="default: rules/ledger.txt")
    options = parser.parse_args()
    if options.jobs < 1 or options.steps < 1000 or options.sample < 0:
        parser.error("--jobs needs at least 1, --steps at least 1000, and --sample at least 0")
    return options


def draw_sample(chosen: list[Theorem], count: int, seed: str | None) -> set[str]:
    seed = seed or subprocess.run(["git", "rev-parse", "HEAD"], cwd=ROOT, capture_output=True, text=True).stdout.strip()
    print(f"the sample is that of --seed={seed}", flush=True)
    return {each.name for each in Random(seed).sample(chosen, min(count, len(chosen)))}


def prove(options: argparse.Namespace) -> bool:
    chosen, ledger = choose(options.names), read_ledger(options.ledger)
    if options.list:
        print("\n".join(f"{theorem.name} {where(theorem.place)}" for theorem in chosen))
        return True
    session = Session(chosen, Prover(Solver(options.cache), options.steps))
    if options.changed:
        session.trusted = dict(ledger.values())
        session.sampled = draw_sample(chosen, options.sample, options.seed) if options.sample else set()
    statuses, recorded = {}, ledger if options.names else {}
    for theorem, key, verdict in settle_all(session, options.jobs):
        statuses[theorem] = verdict.status
        recorded.pop(theorem.name, None)
        if verdict.status != Status.FAILED:
            recorded[theorem.name] = (key, verdict.status)
        report(theorem, verdict, options.verbose)
        show_progress(len(statuses), len(chosen))
    if options.record:
        write_ledger(options.ledger, recorded)
    return summarise(statuses, options.changed and set(options.names) <= set(target_names()))


def main() -> None:
    try:
        sys.exit(0 if prove(parse_options()) else 1)
    except (DescriptionError, SolverError, OSError) as error:
        sys.exit(f"tessera-prove: error: {error}")


if __name__ == "__main__":
    main()
