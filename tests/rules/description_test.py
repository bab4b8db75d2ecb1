"""The description language: forms, instances, errors, and registers of the kinds that ARM and s390x have."""

import tempfile
import unittest
from pathlib import Path

from gen.cpp.encoding import FormOperands
from gen.cpp.intrinsics import IntrinsicTable
from gen.cpp.select import SelectionRule
from gen.cpp.tables import Tables
from gen.language.declarations import read_files
from gen.language.description import ROOT, Description
from gen.language.instances import by_priority, typed_instances
from gen.language.syntax import DescriptionError

MACHINE = """
def ptr = i32
registers r0 r1 r2 r3  encoding 0  dwarf 0
registers s0 s1 s2 s3  encoding 0  dwarf 64
register d0 = s0 s1  encoding 0  dwarf 256
register d1 = s2 s3  encoding 1  dwarf 257
register q0 = d0 d1  encoding 0  dwarf 256
class gpr = r0 r1 r2 r3  holds i32
class base = r1 r2 r3
class single = s0 s1 s2 s3  holds f32
feature vector
register r01 = r0 r1  encoding 0  dwarf 0
class pair = r01
class quad = q0  holds v4i32  needs vector
inst MULTIPLY(d: out pair<i64>, a: gpr<i32>, b: gpr<i32>)
  asm "mull {d}, {a}, {b}"  bits 0x96 d:4 a:2 b:2  means d = zext<i64>(a) * zext<i64>(b)
flag cc: i2
operand shifted(r: gpr<i32>, by: imm)  means shl(r, by)
inst ADD(d: out gpr<i32>, a: gpr<i32>, b: shifted | imm(0, 255))
  asm "add {d}, {a}, {b}"  bits 0b1110:4 a:4 d:4 0:20  means d = a + b
inst CMP(a: gpr<i32>, b: gpr<i32>)  asm "cmp {a}, {b}"  bits 0x19 a:4 b:4  means cc = ucmp<i2>(a, b)
"""


def describe(text: str) -> Description:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "mock.tess"
        path.write_text(MACHINE + text)
        return Description(read_files([ROOT / "rules/operations.tess", path]), "mock")


class DescriptionTest(unittest.TestCase):
    def test_an_instruction_has_a_form_for_each_alternative(self) -> None:
        self.assertEqual([form.name for form in describe("").forms_of["ADD"]], ["ADD_r", "ADD_i"])

    def test_traits_follow_from_the_meaning(self) -> None:
        forms = describe("").forms_of
        self.assertEqual(forms["CMP"][0].traits, {"writes_flags"})
        self.assertEqual(forms["ADD"][1].traits, {"remat"})

    def test_overlapping_registers_share_units(self) -> None:
        units = Tables(describe("")).units
        self.assertEqual(units["q0"], units["s0"] | units["s1"] | units["d1"])
        self.assertEqual(units["d0"] & units["d1"], 0)

    def test_classes_overlap_in_the_smaller(self) -> None:
        tables = Tables(describe(""))
        self.assertEqual(tables.overlap("gpr", "base"), "reg_class::base")
        self.assertEqual(tables.overlap("gpr", "single"), "RegClassId::None")

    def test_fields_encode_in_order(self) -> None:
        description = describe("")
        (code,) = FormOperands(description, description.forms_of["CMP"][0]).encoding()
        self.assertEqual(code.split("; ")[:3],
                         ["e.field(i64{25}, 8)", "e.field(e.number(o[0]), i64{4})", "e.field(e.number(o[1]), i64{4})"])

    def test_commutative_patterns_match_both_ways_and_heavier_ones_first(self) -> None:
        instances = by_priority(typed_instances(describe("""
            rule add<i32>(a, b) => ADD(a, shifted(b, 0))
            rule add<i32>(a, shl(b, const n)) if n < 32 => ADD(a, shifted(b, n))"""), "rule"))
        self.assertEqual([[arg.kind for arg in each.pattern.args] for each in instances],
                         [["any", "op"], ["op", "any"], ["any", "any"]])
        self.assertEqual([each.is_total for each in instances], [False, False, True])

    def test_a_guard_that_is_false_for_a_type_drops_that_instance(self) -> None:
        instances = typed_instances(describe("rule<T: i16|i32> add(a, const c) if T.bits > 16 => ADD(a, c)"), "rule")
        self.assertEqual([str(each.pattern.type) for each in instances], ["i32"])

    def test_a_rule_may_give_part_of_a_pair(self) -> None:
        description = describe("rule umulhi<i32>(a, b) => part(MULTIPLY(a, b), 1)")
        (instance,) = typed_instances(description, "rule")
        self.assertIn("m.alias(rule::part(r0[0], i64{1}));", SelectionRule(description, instance).block())

    def test_a_step_takes_only_a_node(self) -> None:
        description = describe("""
            step doubled(x: i32): i32  ensures result == x + x
            rule shl<i32>(a, 2) => doubled(ADD(a, shifted(a, 0)))""")
        with self.assertRaisesRegex(DescriptionError, "the step doubled takes one node of the pattern"):
            typed_instances(description, "rule")

    def test_a_class_may_need_a_feature(self) -> None:
        self.assertIn("if ((features & feature::vector) != 0) return reg_class::quad;",
                      Tables(describe("")).class_of_function())

    def test_a_service_has_one_operation(self) -> None:
        wipe = "op wipe(p: ptr, n: ptr)  is effect  serves clear_block\n"
        self.assertEqual(IntrinsicTable(describe(wipe)).op_serving("clear_block"), "op::wipe")
        self.assertEqual(IntrinsicTable(describe(wipe)).op_serving("copy_block"), "Op::Undef")
        with self.assertRaisesRegex(DescriptionError, "wipe already serves clear_block"):
            IntrinsicTable(describe(wipe + wipe.replace("wipe", "erase"))).op_serving("clear_block")

    def test_errors_name_the_line(self) -> None:
        line = MACHINE.count("\n") + 1
        for text, message in (("rule add<i32>(a, b) => ADD(a, b)", "ADD<> has no form for (reg, reg)"),
                              ("class base = r0", "base is already defined"),
                              ("op wipe(p: ptr)  serves clear", "src/machine/services.def has no service clear"),
                              ("op sum(a: v4i32): i32  serves reduce(add)", "only an inst can serve reduce_add"),
                              ("rule add<i32>(a) => a", "no operation add of 1 operands"),
                              ("rule add<i32>(a, b) ADD(a, 1)", "expected '=>'")):
            with self.subTest(text), self.assertRaises(DescriptionError) as caught:
                typed_instances(describe(text), "rule")
            self.assertIn(f"mock.tess:{line}: {message}", str(caught.exception))


if __name__ == "__main__":
    unittest.main()
