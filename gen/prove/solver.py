"""Terms as SMT-LIB text, and the Z3 process that answers for them.

A term's text means what gen/semantics/terms.py evaluates it to, which tests/rules/terms_test.py checks. SMT-LIB leaves
the bits of a NaN open, so each float result is given the one NaN that ieee.py makes.

A query's text stands alone and is asked in a scope of its own, so a `sat` or an `unsat` can be kept under its hash for
ever. An `unknown` is kept only for the effort that gave it. A reply that is not understood is an error.
"""

import hashlib
import os
import re
import shlex
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Collection, Mapping, Protocol

from ..semantics import ieee
from ..semantics.terms import COMPARISONS, FLOAT_OPS, Term, subterms

FLOAT_FUNCTIONS = {"fadd": "fp.add", "fmul": "fp.mul", "fdiv": "fp.div", "fma": "fp.fma", "fsqrt": "fp.sqrt"}
OUT_OF_MEMORY = 101  # Z3's exit status
BIT_TACTIC = "(then simplify propagate-values solve-eqs qfbv)"
FLOAT_TACTIC = "(then simplify propagate-values solve-eqs qffpbv)"


class SolverError(Exception):
    pass


def literal(number: int, width: int) -> str:
    return f"(_ bv{number} {width})"


def to_float(width: int) -> str:
    return f"(_ to_fp {ieee.EXPONENT_BITS[width]} {ieee.fraction_bits(width) + 1})"


def float_text(term: Term, args: list[str]) -> str:
    if term.op == "itof":
        return f"(fp.to_ieee_bv ({to_float(term.width)} RNE {args[0]}))"
    floats = " ".join(f"({to_float(term.args[0].width)} {arg})" for arg in args)
    if term.op == "ftoi":
        return f"((_ fp.to_sbv {term.width}) RTZ {floats})"
    function = {"fround": "fp.roundToIntegral", "fconvert": to_float(term.width), **FLOAT_FUNCTIONS}[term.op]
    return (f"(let ((r ({function} {term.name or 'RNE'} {floats}))) "
            f"(ite (fp.isNaN r) {literal(ieee.nan(term.width), term.width)} (fp.to_ieee_bv r)))")


def term_text(term: Term, args: list[str]) -> str:
    if term.op in FLOAT_OPS:
        return float_text(term, args)
    if term.op == "ite":
        return f"(ite (= {args[0]} #b1) {args[1]} {args[2]})"
    if term.op == "extract":
        return f"((_ extract {term.number + term.width - 1} {term.number}) {args[0]})"
    if term.op == "sext":
        return f"((_ sign_extend {term.width - term.args[0].width}) {args[0]})"
    if term.width == 1 and term.op in ("and", "or", "xor"):  # as logic, in which the solver finds equations
        return f"(ite ({term.op} (= {args[0]} #b1) (= {args[1]} #b1)) #b1 #b0)"
    text = f"({ {'eq': '=', 'concat': 'concat'}.get(term.op, 'bv' + term.op)} {args[0]} {args[1]})"
    return f"(ite {text} #b1 #b0)" if term.op in COMPARISONS else text


class Query:
    """Whether `formula` can be true for all values of the `bound` variables. The text keeps no variable's name."""

    def __init__(self, formula: Term, bound: Collection[Term] = ()) -> None:
        names: dict[Term, str] = {}
        lets = []
        order = subterms(formula)
        for term in order:
            names[term] = literal(term.number, term.width) if term.is_constant else f"t{len(names)}"
            if term.args:
                lets.append(f"(let (({names[term]} {term_text(term, [names[arg] for arg in term.args])}))\n")
        body = f"{''.join(lets)}(= {names[formula]} #b1){')' * len(lets)}"
        sorted_names = {term: f"{names[term]} (_ BitVec {term.width})" for term in order if term.op == "var"}
        self.free = {names[term]: term for term in sorted_names if term not in bound}
        check = f"(check-sat-using {FLOAT_TACTIC if any(term.op in FLOAT_OPS for term in order) else BIT_TACTIC})"
        if quantified := " ".join(f"({text})" for term, text in sorted_names.items() if term in bound):
            body, check = f"(forall ({quantified}) {body})", "(check-sat-using (then simplify smt))"
        declarations = "".join(f"(declare-const {sorted_names[term]})\n" for term in self.free.values())
        self.text = f"{declarations}(assert {body})\n{check}\n"
        self.hash = hashlib.sha256(self.text.encode()).hexdigest()[:24]


class Question(Protocol):
    text: str
    hash: str

    @property
    def free(self) -> Mapping[str, object]:
        """What a model gives values for, by their names in the text."""


@dataclass
class Answer:
    verdict: str  # sat, unsat or unknown
    model: dict[Any, int] = field(default_factory=dict)


class Solver:
    """One Z3 process for many queries. Its effort is bounded in steps, not time, so answers do not depend on load."""

    def __init__(self, cache: Path | None = None, megabytes: int = 0) -> None:
        """A query that needs more memory than `megabytes` is unknown."""
        self.options = ["-in", *[f"-memory:{megabytes}"] * bool(megabytes)]
        self.process: subprocess.Popen[str] | None = None
        self.cache = cache
        lines = cache.read_text().splitlines() if cache and cache.exists() else []
        self.known = {key: verdict for key, _, verdict in (line.partition(" ") for line in lines)}

    def exchange(self, text: str) -> str:
        if not self.process:
            command = [*shlex.split(os.environ.get("TESSERA_Z3", "z3")), *self.options]
            try:
                self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
            except OSError as error:
                raise SolverError(f"cannot run {command[0]}: {error.strerror}") from None
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write(f'{text}(echo "done")\n')
        self.process.stdin.flush()
        lines = []
        while (line := self.process.stdout.readline()) != "done\n":
            if not line and self.process.wait() == OUT_OF_MEMORY:
                self.process = None
                return "unknown"
            if not line:
                raise SolverError(f"the solver stopped, with status {self.process.wait()}")
            lines.append(line)
        return "".join(lines).strip()

    def ask(self, query: Question, steps: int, wants_model: bool = False) -> Answer:
        verdict = self.known.get(query.hash) or self.known.get(f"{query.hash}/{steps}")
        if verdict in ("unsat", "unknown") or (verdict == "sat" and not wants_model):
            return Answer(verdict)
        reply = self.exchange(f"(push)(set-option :rlimit {steps})\n{query.text}(set-option :rlimit 0)")
        if reply not in ("sat", "unsat", "unknown") and not re.search("resource limit|canceled|memory", reply):
            raise SolverError(f"the solver said: {reply}")
        answer = Answer(reply if reply in ("sat", "unsat") else "unknown")
        wanted = f"(get-value ({' '.join(query.free)}))" if reply == "sat" and wants_model and query.free else ""
        values = self.exchange(f"{wanted}(pop)") if self.process else ""
        for name, base, digits in re.findall(r"\((t\d+)\s+#([xb])(\w+)\)", values):
            answer.model[query.free[name]] = int(digits, 16 if base == "x" else 2)
        self.remember(f"{query.hash}/{steps}" if answer.verdict == "unknown" else query.hash, answer.verdict)
        return answer

    def steps_taken(self) -> int:
        """Since it was started."""
        return int(self.exchange("(get-info :rlimit)").strip("()").split()[-1])

    def remember(self, key: str, verdict: str) -> None:
        self.known[key] = verdict
        if self.cache:
            with self.cache.open("a") as file:
                file.write(f"{key} {verdict}\n")

    def close(self) -> None:
        if self.process:
            self.process.communicate()
            self.process = None
