"""However a description matches a load, the generated code asks whether it may move."""

import re

from gen.cpp.select import SelectionRule
from gen.language.declarations import read_files
from gen.language.description import Description
from gen.language.instances import typed_instances
from harness.tools import ROOT, FileTest

MACHINE = """
def ptr = i32
registers r0 r1  encoding 0  dwarf 0
class gpr = r0 r1  holds i32
operand address(base: gpr<i32>)  means base
inst GET(d: out gpr<i32>, m: at<i32>(address))  asm "get"  bits 1  means d = m
inst NEG(d: out gpr<i32>, a: gpr<i32> | at<i32>(address))  asm "neg"  bits 2  means d = 0 - a
pattern address(p: ptr): address
case address = p => address(p)
choice rm(x)
case rm = load(m: address) => m
step got(x: i32): i32
"""


class FoldingTest(FileTest):
    def questions(self, kind: str, text: str) -> list[str]:
        """Of the last rule or case of that kind."""
        description = Description(read_files([ROOT / "rules/operations.tess", self.write("a.tess", MACHINE + text)]))
        instance = typed_instances(description, kind)[-1]
        code = SelectionRule(description, instance, description.declared.matchers.get(kind)).block()
        return re.findall(r"may_fold_load\((.*)\)\)\) break", "\n".join(code))

    def test_in_a_step(self) -> None:
        for case in ("load<i32>(m: address) => GET(m)", "load*<i32>(m: address) => GET(m)", "x: rm => NEG(x)"):
            self.assertEqual(self.questions("got", f"case got = {case}"), ["n, sole"])
        self.assertEqual(self.questions("got", "case got = sub<i32>(0, x: rm) => NEG(x)"),
                         ["n1, sole && m.one_use(n1)"])

    def test_a_pattern_never_has_a_load_to_itself(self) -> None:
        for load in ("load", "load*"):
            self.assertEqual(self.questions("address", f"case address = {load}<i32>(p) => address(p)"), ["n, false"])

    def test_only_the_root_of_a_rule_stays_where_it_is(self) -> None:
        self.assertEqual(self.questions("rule", "rule load<i32>(m: address) => GET(m)"), [])
        self.assertEqual(self.questions("rule", "rule sub<i32>(0, x: rm) => NEG(x)"), ["n1, true && m.one_use(n1)"])
