"""tessera-show: what it finds by each kind of name, and how it writes what a description expands to."""

import re
import sys
import unittest

from gen.language.declarations import Definition
from gen.language.printing import written
from gen.language.syntax import Expr, Parser, Place, tokenize
from gen.prove.theorems import load, target_names
from gen.show import catalogue, entries
from harness.tools import ROOT, attempt


def shown(name: str, expands_all: bool = False) -> str:
    return "\n".join(entries(name, expands_all))


def found(name: str) -> list[str]:
    """The name in each heading."""
    return [entry.split()[1] for entry in entries(name, False)]


def parsed(text: str) -> Expr:
    return Parser(tokenize(text, Place("", 1))).expression()


def instruction(target: str, name: str) -> Definition:
    return load(target).declared.insts[name]


class FindingTest(unittest.TestCase):
    def test_an_instruction_is_found_by_its_name_in_either_case(self) -> None:
        self.assertEqual(found("aarch64/ADD_SH"), ["aarch64/ADD_SH"])
        self.assertEqual(found("aarch64/add_sh"), ["aarch64/ADD_SH"])

    def test_a_mnemonic_finds_each_instruction_that_has_it(self) -> None:
        self.assertEqual(found("aarch64/eon"), ["aarch64/EON", "aarch64/EON_SH"])
        self.assertEqual(found("x86/popcntq"), ["x86/POPCNT", "x86/POPCNT_SELF"])

    def test_the_type_in_a_mnemonic_may_be_left_out(self) -> None:
        self.assertEqual(found("arm/vqadd.u8"), ["arm/VUQADD", "arm/VUQADD_HALF"])
        self.assertLessEqual({"arm/VSQADD", "arm/VUQADD"}, set(found("arm/vqadd")))

    def test_a_mnemonic_may_have_parts_that_the_printer_adds(self) -> None:
        self.assertEqual(found("x86/setne")[0], "x86/SETCC")
        self.assertEqual(found("x86/vpaddw"), ["x86/PADDW"])
        self.assertIn("aarch64/SWP", found("aarch64/swpalb"))

    def test_a_name_without_a_target_is_looked_for_in_all(self) -> None:
        self.assertEqual(found("REV16"), ["aarch64/REV16", "arm/REV16"])

    def test_what_targets_share_is_shown_once(self) -> None:
        self.assertEqual(found("fshr").count("fshr"), 1)

    def test_a_rule_has_the_name_that_the_prover_gives_it(self) -> None:
        (name,) = re.findall(r"# rules: (.*)", shown("aarch64/mneg"))
        self.assertEqual(found(name), [name])
        self.assertIn("\nrule<T: int> sub(0, mul(a, b)) => MNEG<word(T)>(a, b)", shown(name))

    def test_a_choice_comes_with_its_cases(self) -> None:
        self.assertEqual([line for line in shown("aarch64/rz").splitlines() if not line.startswith("#")],
                         ["choice rz(x)", "case rz = 0 => 0", "case rz = x => x"])

    def test_the_line_of_a_row_finds_all_that_it_makes(self) -> None:
        (row,) = instruction("aarch64", "LSRI").rows
        inst, rule = entries(f"aarch64/bits.tess:{row.line}", False)
        self.assertIn("\ninst LSRI<", inst)
        self.assertIn("=> LSRI(", rule)
        (row,) = instruction("aarch64", "EON").rows
        self.assertEqual(found(f"aarch64/integer.tess:{row.line}"), ["aarch64/EON", "aarch64/EON_SH"])


class WritingTest(unittest.TestCase):
    def test_the_items_of_a_row_and_its_defaults_are_put_in(self) -> None:
        inst = instruction("aarch64", "ANDI")
        self.assertEqual(shown("aarch64/ANDI").splitlines()[:6], [
            f"# aarch64/ANDI at src/targets/aarch64/integer.tess:{inst.place.line}, row at line {inst.rows[0].line}",
            "inst ANDI<T: wide>(d: out gpr<T>, a: gpr<T>, c: any_number(T))",
            '  asm "and {d}, {a}, {mask(a)}"',
            "  bits logic(0x12000000 | sf(T) | d | a << 5, T, c)",
            "  means assume(is_bitmask(T, c)); d = and(a, c)",
            "  is masks"])

    def test_a_form_has_its_types_and_only_the_encodings_that_it_can_reach(self) -> None:
        self.assertEqual(shown("x86/ADD_i32_mi").splitlines()[1:5], [
            "inst ADD_i32_mi(a: inout at<i32>(address), b: imm(-0x80000000, 0x7fffffff))",
            '  asm "addl {value(b)}, {a}"',
            "  bits modrm(i32, 0x83, 0, a, b, 1) if fits(b, 8)",
            "  bits modrm(i32, 0x81, 0, a, b, 4)"])

    def test_a_rule_has_an_instance_for_each_type(self) -> None:
        (name,) = re.findall(r"# rules: (.*)", shown("aarch64/mneg"))
        self.assertEqual(shown(name, expands_all=True).splitlines()[2:], [
            f"  sub<i{bits}>(0, mul<i{bits}>(n10, n11)) => r0 = MNEG_i{max(bits, 32)}(n10, n11); r0_d"
            for bits in (8, 16, 32, 64)])

    def test_a_rewrite_lists_machine_operands(self) -> None:
        self.assertIn("\n  S_i64_r(o0, o1, o2) if o0 != o1 => SK_i64(o0, o1, o2)", shown("s390x/rewrite-S", True))

    def test_only_the_parentheses_that_matter_are_kept(self) -> None:
        for text in ("a - (b - c) - d", "(a | b) & c << 2", "-(a * b) + ~c", "(a + b).bits", "f<T>(a, (b; c))",
                     "(let x = a; x); let y = b + 1; d = y", "a:4"):
            with self.subTest(text):
                self.assertEqual(written(parsed(text)), text)
        self.assertEqual(written(parsed("((a * b) + (c))")), "a * b + c")

    def test_every_instruction_and_rule_can_be_written_in_full(self) -> None:
        for target in target_names():
            with self.subTest(target):
                everything = catalogue(target, True)
                text = "\n".join(map(everything.instruction, everything.declared.insts.values()))
                self.assertLessEqual({form.name for form in everything.description.forms},
                                     set(re.findall(r"^inst (\w+)", text, re.MULTILINE)))
                self.assertGreater(sum(len(everything.instances(rule)) for rule in everything.theorems if rule),
                                   len(everything.theorems))


class CommandTest(unittest.TestCase):
    def test_an_unknown_name_is_an_error(self) -> None:
        result = attempt(sys.executable, "-B", "-m", "gen.show", "aarch64/bogus", cwd=ROOT)
        self.assertEqual((result.returncode, result.stdout), (1, b""))
        self.assertIn(b"tessera-show: error: nothing is named aarch64/bogus; the targets are shared,", result.stderr)
