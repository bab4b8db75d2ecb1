"""The prover can fail: on rules that are wrong in each way that it knows, and on mutants of the real ones."""

import itertools
import os
import shutil
import sys
from random import Random

from gen.language.declarations import read_files
from gen.language.description import Description, target_folders
from gen.prove.decide import Prover, Status, Verdict
from gen.prove.solver import Solver
from gen.prove.theorems import SHARED, load, rule_theorems, target_names, theorems, trait_theorems, with_pointers
from harness.tools import ROOT, FileTest, attempt
from oracle import mutants

MUTANTS = 400 if os.environ.get("TESSERA_THOROUGH") else 12  # of each kind, for each target
STEPS = 2_000_000

# Each with a part of the complaint that it has to get.
WRONG_RULES = {
    "rule sub<i32>(a, b) => SUB<i32>(b, a)": "the results differ",
    "rule lshr<i8>(a, 1) => SHR<i32>(a, 1)": "the results differ",  # the upper bits are unspecified
    "rule trunc<i1, i32>(a) => a": "the results differ",
    "rule eq<i32>(a, b) => CMP<i32>(a, b); let z = CLEAR(); SETCC(E)": "the results differ",
    "rule fadd<f32>(a, 0) => a": "the results differ",  # of -0
    "rule minnum<f64>(a, b) => MINS<f64>(a, b)": "the results differ",
    "rule add<i64>(a, const c) => ADD<i64>(a, c)": "cannot hold its immediate",
    "rule add<i64>(a, const c) => LEA<i64>(address(a, none, 1, c, 0))": "cannot be encoded",
    "rule mul<i64>(a, 16) => LEA<i64>(address(none, a, 16, 0, 0))": "cannot be encoded",
    "rule add<i8>(a, load(m: address)) => ADD<i32>(a, m)": "reads a byte that the pattern does not",
    "rule load<i8>(m: address) => let first = MOVZX<i8>(m); MOVZX<i8>(m)": "does not read as the pattern does",
    "rule store<i16>(v, m: address) => MOV<i32>(m, v)": "writes other bytes",
    "rule store<i32>(v, m: address) => MOV<i32>(m, v); MOV<i32>(m, v)": "writes 2 times",
    "rule load<i64>(p) => MOV<i64>(address(p, none, 1, 0, 0))": "",  # it forgets the address space
    "rule and<v4i32>(a, load(m: address)) => PAND(a, address(m.base, m.index, m.scale, m.disp, m.segment))":
        "unaligned",
    "rule udiv<i32>(a, b) => DIV<i32>(a, a, b)": "",
    "rule branch(c) => JCC(condition(c) ^ 1, edge(0))": "control goes elsewhere",
    "rule fneg<f80>(a) => pushed(a); pushed(a); FCHS(); FSTP<f80>(result)": "x87_depth",
    "rule call(to) => CALLI(NOT<i64>(to))": "the event",
    "rule and<i32>(a, const c) if c > 5 && c < 3 => a": "can never hold",
    "rule shl<i32>(a, 40) => a": "always poison",
    "case<T: int> condition = ult(a, b) => CMP(a, b); L": "`ensures`",
    "case indexed = sub(x, const c) if fits(c, 8) => address(x, none, 1, c, space)": "`ensures`",
    "rewrite ADD<i32>(d, a, 2) => LEA<i64>(d, address(a, none, 1, 2, 0))": "the results differ",  # it clears the top
    "rewrite ADD<i32>(d, a, 1) => INC<i32>(d, a)": "a tied operand",
    "combine select<i1>(c, a, 0) => and<i1>(c, a)": "replacement gives: i1 poison",
    "combine<T: anyint> select(c, a, a) => udiv(mul(a, a), a)": "",
    "combine<T: anyint> lshr(shl(x, 1), 1) => x": "the results differ",
    "combine<T: anyint> and(x, const m) if zeros(x) & m == 0 => x": "the results differ",
    "combine<T: anyint> rotl(x, n) => rotr(x, sub(0, n))": "rotl<i5>",
    "combine zext<i32, i8>(x) => anyext<i32, i8>(x)": "the results differ",
    "combine<T: anyint, U: anyint> anyext(x) => trunc<T, U>(x)": "there is no trunc",
    "combine splat<v2i64>(anyext<i64, i8>(x)) => insert_lane<v2i64>(splat<v2i64>(zext<i64>(x)), sext<i64>(x), 1)": "",
    # A node's flags, wherever they are asked for.
    "rule n @ add<i32>(a, const c) if fits(c, 8) => ADD<i32>(a, c + nuw(n))": "the results differ",
    "combine<T: anyint> n @ mul(x, const c) if c == 77 => mul(x, c + nsw(n))": "the results differ",
    "combine n @ add<i8>(x, {nuw(n)}) => x": "the results differ",
    "combine n @ fmul<f32>(x, 0x3f800000) => fmul<f32>(x, when(nnan(n), 0, 0x3f800000))": "the results differ",
    "case indexed = n @ add(x, const c) if fits(c, 8) => address(x, none, 1, c + nsw(n), space)": "`ensures`",
    # Types that a rule tells apart.
    "combine<T: anyints> xor(x, const c) => xor(x, when(T.lanes == 4, c + 1, c))": "xor<v",
    "combine<T: anyints> xor(x, const c) => xor(x, c + (T == v16i16))": "xor<v16i16>",
    "combine<T: anyfloats> fneg(x) if T.size == 256 => x": "fneg<v",
    "expand<T: anyints> xor(x, const c) => xor(x, c + (T.lanes == 7))": "xor<v7i",
    "expand<T: anyint> xor(x, const c) => xor(x, c + (T.bits & 2))": "xor<i2>",
    "expand<T: anytype> abs(x) if T.bits > 128 => x": "abs<i129>",
    "expand<T: anyint, U: anyint> sext<T, U>(x) if T.bits - U.bits == 41 => zext<T, U>(x)": "the results differ",
    # Accesses in the graph.
    "combine load<i16>(p) => let first = load<i16>(p); load<i16>(p)": "replaces an access",
    "combine load<i16>(p) => trunc<i16, i32>(zext<i32, i16>(load<i16>(p)))": "replaces an access",
    "combine atomic_load<i32>(p) => load<i32>(p)": "replaces an access",
    "combine atomic_or<i32>(0, p) => atomic_add<i32>(0, p)": "replaces an access",
    "combine add<i32>(load(p), 0) => load<i32>(p)": "looks into an access",
    "combine sub<i32>(load(p), load(p)) => 0": "looks into an access",
    "combine add<i32>(x, 0) => let barrier = fence(); x": "makes an access or an effect",
    # What is selected at each use.
    "rule<T: i32> 0 => CLEAR()": "between a compare and its use",
    "rule<T: i32> const c if c == 1 => ADD<i32>(MOVI<i32>(0), 1)": "between a compare and its use",
    "rule load<i32>(m: address) => ADD<i32>(MOVI<i32>(0), m)": "between a compare and its use",
    "rule absolute(a) => ADD<i64>(a, 0)": "between a compare and its use",
    "rule<T: i32> const c => FCHS(); MOVI<i32>(c)": "it changes st0",
    # Atomicity and order.
    "rule<T: int> atomic_add<T, void>(v, m: address) => ADD(m, v)": "not atomic",
    "rule atomic_xchg<i32>(v, m: address) => let old = MOV<i32>(m); MOV<i32>(m, v); FULLFENCE(); old": "not one atomic",
    "rule atomic_load<i32>(m: address) => XADD<i32>(MOVI<i32>(0), m)": "writes 1 times",
    "rule atomic_load<f128>(m: address) => LOADUPS(m)": "not atomic",
    "rule n @ fence() if ordering(n) == sequential => none": "lacks a barrier",
    "rule fence() => none": "lacks a barrier",
    "rule<T: int> n @ atomic_store(v, m: address) if ordering(n) == sequential => MOV(m, v)": "may pass its store",
    "rule atomic_store<i32>(v, m: address) => FULLFENCE(); MOV<i32>(m, v)": "may pass its store",
    "rule current_address(a) => a": "lacks the pattern's opaque effect",
}
WRONG_ELSEWHERE = {
    SHARED: {"combine<T: anyint> xor(x, const c) => xor(x, c + (ptr.bits == 32))": "the results differ"},
    "i686": {
        "rule atomic_load<i64>(m: address) => LOAD_PAIR(m)": "not atomic",
        "rule atomic_store<f64>(v, m: address) => STORESD(m, v)": "may pass its store"},
    "aarch64": {
        "rule n @ atomic_load<i32>(m: address4) if ordering(n) == acquire => LDR<i32>(m)": "may pass its load",
        "rule atomic_load<i32>(m: address4) => let v = LDR<i32>(m); DMB(inner_all); v": "may pass a sequential store",
        "rule n @ atomic_store<i32>(v, m: address4) if ordering(n) == release => DMB(inner_loads); STR<i32>(m, v)":
            "may pass an earlier access",
        "rule n @ atomic_add<i32>(v, p) => LDADD<i32>(v, pointer(p), order_of(n) & 1)": "may pass an earlier access",
        "rule n @ atomic_xchg<i32>(v, p) => SWAP_LOOP<i32>(v, pointer(p), order_of(n) & 2)": "may pass its load",
        "rule fence() => DMB(inner_loads)": "lacks a barrier",
        "rule fence() => DMB(7)": "lacks a barrier",  # other processors do not see it
        "rule dmb(15) => DMB(inner_all)": "lacks a barrier",
        "rule dsb(const c) if ufits(c, 4) => ISB(c)": "events",
        "rewrite DMB(11) => DMB(9)": "lacks a barrier"},
    "arm": {
        "rule atomic_load<i32>(m: long_address) => let v = LDR(m); fenced; v": "may pass a sequential store",
        "rule atomic_store<i32>(v, m: long_address) => fenced; STR<i32>(m, v)": "may pass its store",
        "rule atomic_add<i32>(v, p) => fenced; ADD_LOOP<i32>(v, pointer(p))": "may pass its load"},
    "riscv": {
        "rule branch(slt<i32>(a, b)) => BRANCH(LT, a, b, edge(0))": "",  # the words are not extended
        "rule zext<i64, i32>(add(a, b)) => ADDW(a, b)": "the results differ",
        "rule atomic_load<i64>(m: address) => LD(m)": "may pass its load",
        "rule fence() => FENCE(reads, both)": "lacks a barrier",
        **{f'inst WRONG{index}(d: out whole, a: whole, b: {kind})  asm "nop"  bits code(0)  is {trait}  means d = {d}':
           "upper bits" for index, (kind, trait, d) in enumerate((
               ("whole", "gives_word", "a & 0xffffffff"), ("whole", "keeps_extension", "a + b"),
               ("whole", "keeps_extension", "a | ~b"), ("imm(0, 63)", "shifts_down", "a >> b")))}},
    "s390x": {
        "rule atomic_store<i32>(v, m: address) => ST<i32>(m, v)": "may pass its store",
        "rule store_words(low, high, m: address) => STPQ(m, high, low)": "may pass its store",
        "rule fence() => none": "lacks a barrier"},
}
RIGHT_RULES = [
    "combine anyext<i32, i8>(x) => sext<i32, i8>(x)",
    "combine add<i8>(x, undef()) => 7",
    "combine<T: anyint> lshr(n @ shl(x, 1), 1) if nuw(n) => x",
    "combine<T: anyfloat> n @ fadd(x, 0) if nsz(n) => x",
    "rule zext<i64, i32>(add(a, b)) => ADD<i32>(a, b)",
    "rule atomic_store<i32>(v, m: address) => MOV<i32>(m, v); FULLFENCE()",
]
WRONG_TRAITS = {
    "commutes a b  means a = a - b": "a differs",
    "commutes a b  means a = a + b; cf = ult(a, b)": "cf differs",
    "is sets_zero_flag  means a = a + b; result_flags(a)": "zf differs",
    "is zero_extends  means a = b + 1": "no plain copy",
    "is may_untie  means a = a + b": "no rewrite",
}


class VerdictTest(FileTest):
    def setUp(self) -> None:
        super().setUp()
        self.prover = Prover(Solver(), STEPS)
        self.addCleanup(self.prover.solver.close)

    def verdicts(self, texts: list[str], target: str = "x86") -> list[Verdict]:
        """Of each line, when it is added to a target's description."""
        path = self.write("added.tess", "\n".join(texts))
        own = [each for folder in target_folders().get(target, []) for each in sorted(folder.glob("*.tess"))]
        declared = read_files([ROOT / "rules/operations.tess", *own, path])
        description = with_pointers(Description(declared), "i64") if target == SHARED else Description(declared, target)
        added = [each for each in (*rule_theorems(description, target), *trait_theorems(description, target))
                 if each.place.file == str(path)]
        self.assertEqual(len(added), len(texts))
        return [self.prover.theorem(theorem.claims()) for theorem in added]

    def expect_failures(self, texts: list[str], complaints: list[str], target: str = "x86") -> None:
        for text, complaint, verdict in zip(texts, complaints, self.verdicts(texts, target)):
            with self.subTest(text):
                self.assertEqual(verdict.status, Status.FAILED)
                self.assertIn(complaint, verdict.detail)

    def test_wrong_rules_fail(self) -> None:
        self.expect_failures(list(WRONG_RULES), list(WRONG_RULES.values()))

    def test_wrong_rules_of_other_targets_fail(self) -> None:
        for target, rules in WRONG_ELSEWHERE.items():
            self.expect_failures(list(rules), list(rules.values()), target)

    def test_wrong_traits_fail(self) -> None:
        texts = [f'inst WRONG{index}(a: inout gpr<i32>, b: gpr<i32>)  asm "nop"  bits 0x90  {clauses}'
                 for index, clauses in enumerate(WRONG_TRAITS)]
        self.expect_failures(texts, list(WRONG_TRAITS.values()))

    def test_rules_may_use_what_the_pattern_leaves_open(self) -> None:
        self.assertEqual(self.verdicts(RIGHT_RULES), [Verdict(Status.PROVED)] * len(RIGHT_RULES))

    def test_hard_rules_get_weaker_statuses(self) -> None:
        statuses = {
            "combine udiv<i64>(zext<i64, i32>(a), zext<i64, i32>(b)) => zext<i64, i32>(udiv(a, b))": Status.LEMMA,
            "combine<T: i5|i64> urem(a, b) => sub(a, mul(udiv(a, b), b))": Status.REDUCED,
            "combine urem<i64>(a, b) => sub(a, mul(udiv(a, b), b))": Status.TESTED,
            "combine urem<i64>(a, b) => sub(a, mul(udiv(a, b), or(b, 1)))": Status.FAILED}
        self.assertEqual([each.status for each in self.verdicts(list(statuses))], list(statuses.values()))

    def test_mutants_that_change_a_meaning_are_caught(self) -> None:
        tried: dict[str, list[mutants.Outcome]] = {kind: [] for kind in mutants.MUTATIONS}
        for target, kind in itertools.product(target_names(), mutants.MUTATIONS):
            made = itertools.islice(mutants.mutants(load(target), theorems(target), kind, Random(1)), MUTANTS)
            outcomes = [mutants.judge(self.prover, *each) for each in made]
            caught = sum(each.is_caught for each in outcomes)
            print(f"{target}, {kind}: {caught} of {len(outcomes)} caught; the rest still hold")
            with self.subTest(target=target, kind=kind):
                self.assertEqual([str(each) for each in outcomes if each.is_refuted and not each.is_caught], [])
                self.assertGreater(caught, 0)
            tried[kind] += outcomes
        # Many mutants are still right, above all those of guards, so one target's few say little about the share.
        for kind, outcomes in tried.items():
            self.assertGreater(sum(each.is_caught for each in outcomes), len(outcomes) / 4, kind)


class CommandTest(FileTest):
    """Works on a copy of the descriptions."""

    def setUp(self) -> None:
        super().setUp()
        for folder in ("gen", "rules", "src/ir"):
            shutil.copytree(ROOT / folder, self.directory / folder)
        for path in (self.directory / "rules").glob("*.tess"):
            if path.name != "operations.tess":
                path.unlink()

    def prove(self, *arguments: str) -> tuple[int, list[str]]:
        result = attempt(sys.executable, "-B", "-m", "gen.prove", f"--steps={STEPS}", *arguments, cwd=self.directory)
        return result.returncode, (result.stdout + result.stderr).decode().splitlines()

    def test_a_wrong_rule_gets_its_place_inputs_and_results(self) -> None:
        self.write("rules/mine.tess", "combine add<i8>(x, 0) => x\ncombine add<i8>(x, 3) if ones(x) == 255 => 1\n")
        status, lines = self.prove("mine.tess")
        self.assertEqual((status, lines[0]), (1, "rules/mine.tess:2: shared/mine/combine-add.2 failed:"))
        self.assertIn("    pattern gives: i8 0x2", lines)
        self.assertIn("    replacement gives: i8 0x1", lines)
        self.assertIn("    n0: i8 0xff", lines)
        self.assertEqual(lines[-1], "1 proved, 0 with a lemma, 0 at reduced width, 0 tested only, 1 failed")
        for name in ("mine.tess:1", "combine-add.1", "shared/mine/combine-add.1"):
            status, lines = self.prove(name)
            self.assertEqual((status, lines[-1][:9]), (0, "1 proved,"))

    def test_an_unknown_name_is_an_error(self) -> None:
        self.assertEqual(self.prove("vax"), (1, ["tessera-prove: error: nothing is named vax; the targets are shared"]))

    def test_the_ledger_serves_only_for_what_has_not_changed(self) -> None:
        self.write("rules/mine.tess", "combine sub<i8>(add(x, 3), 3) => x\n")
        self.assertEqual(self.prove("mine.tess", "--record")[0], 0)
        ledger = self.directory / "rules/ledger.txt"
        ledger.write_text(ledger.read_text().replace(" proved ", " lemma "))
        self.assertIn("1 with a lemma", self.prove("mine.tess", "--changed")[1][-1])
        self.assertIn("1 proved", self.prove("mine.tess", "--changed", "--sample=1")[1][-1])
        self.write("rules/mine.tess", "combine sub<i8>(add(x, 3), 4) => x\n")
        self.assertEqual(self.prove("mine.tess", "--changed")[0], 1)

    def test_the_sample_changes_with_the_commit(self) -> None:
        self.write("rules/mine.tess", "".join(f"combine sub<i8>(add(x, {n}), {n}) => x\n" for n in range(1, 13)))
        self.assertEqual(self.prove("mine.tess", "--record")[0], 0)
        ledger = self.directory / "rules/ledger.txt"
        ledger.write_text(ledger.read_text().replace(" proved ", " lemma "))
        git = ("env", "GIT_AUTHOR_DATE=@0 +0000", "GIT_COMMITTER_DATE=@0 +0000",
               "git", "-c", "user.name=test", "-c", "user.email=test@example.org")

        def sampled() -> set[str]:
            lines = self.prove("mine.tess", "--changed", "--sample=6", "--verbose")[1]
            return {line for line in lines if line.startswith("rules/") and line.endswith(" proved")}

        samples = []
        for command in (["init"], ["commit", "--allow-empty", "-m", "one"], ["commit", "--allow-empty", "-m", "two"]):
            self.assertEqual(attempt(*git, *command, cwd=self.directory).returncode, 0)
            samples.append(sampled())
        self.assertEqual(len(samples[2]), 6)
        self.assertNotEqual(samples[1], samples[2])
        self.assertEqual(samples[2], sampled())

    def test_too_few_proofs_fail_the_check(self) -> None:
        self.write("rules/mine.tess", "combine urem<i64>(a, b) => sub(a, mul(udiv(a, b), b))\n")
        status, lines = self.prove("--changed")
        self.assertEqual(status, 1)
        self.assertIn("below 95%", lines[-2])
        self.assertEqual(lines[-1], "0 proved, 0 with a lemma, 0 at reduced width, 1 tested only, 0 failed")

    def test_cached_answers_need_no_solver(self) -> None:
        self.write("rules/mine.tess", "combine sub<i8>(add(x, y), y) => x\n")
        self.assertEqual(self.prove("mine.tess", "--cache=answers")[0], 0)
        without_solver = ("env", "TESSERA_Z3=no-such-solver", sys.executable, "-B", "-m", "gen.prove", "mine.tess")
        self.assertEqual(attempt(*without_solver, "--cache=answers", cwd=self.directory).returncode, 0)
        self.assertIn(b"cannot run no-such-solver", attempt(*without_solver, cwd=self.directory).stderr)
