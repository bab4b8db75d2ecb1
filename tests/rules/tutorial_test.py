"""Follows docs/tutorial.md on a copy of the description, as far as that goes without compiling any C++."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

from gen.language.declarations import read_files
from gen.language.description import Description
from gen.language.syntax import Call, Expr, Int
from harness.tools import ROOT, FileTest, run
from oracle import aarch64, encodings, hardware
from oracle.examples import Encoded, Example

TUTORIAL = (ROOT / "docs/tutorial.md").read_text()
TARGET = "src/targets/aarch64"
NEW_FILE = f"{TARGET}/long_product.tess"
MODULES = {"build/bin/tessera-show": "gen.show", "build/bin/tessera-prove": "gen.prove"}


def blocks(language: str) -> list[str]:
    return re.findall(rf"^```{language}\n(.*?)^```$", TUTORIAL, re.MULTILINE | re.DOTALL)


def without_accidents(output: str) -> str:
    """Leaves out the solver's choice of a counterexample, and what changes with edits to the target's other files."""
    output = re.sub(r"(: i\d+) 0x\w+", r"\1", output)
    return re.sub(r"(?<!long_product)\.tess:.*|(?<=# rules:).*", "", output)


def encode(description: Description, _: list[str | Path], examples: list[Example]) -> list[Encoded]:
    """Does what the compiled encoder and printer do, for one word whose operands are all general registers."""
    encoded = []
    for example in examples:
        form, text = example.form, ""
        numbers = {operand.name: description.declared.registers[str(register)].encoding
                   for operand, register in zip(form.operands, example.fillings)}
        for piece in description.text_pieces(form.inst.clauses["asm"], form):
            if isinstance(piece, Expr):
                letter = "x" if form.operand(str(piece)).type.bits == 64 else "w"
                piece = f"{letter}{numbers[str(piece)]}"
            text += piece
        (((item,), _guard),) = form.inst.encodings
        call = description.fold(item, {name: Int(number) for name, number in numbers.items()})
        assert isinstance(call, Call) and call.name == "code"
        encoded.append(Encoded(text, description.number(call.args[0], {}).to_bytes(4, "little"), ()))
    return encoded


class TutorialTest(FileTest):
    def setUp(self) -> None:
        super().setUp()
        for folder in ("gen", "rules", "src/ir", "src/machine", TARGET):
            shutil.copytree(ROOT / folder, self.directory / folder)

    def python(self, module: str, *arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run([sys.executable, "-m", module, *arguments], cwd=self.directory, text=True,
                              env=os.environ | {"PYTHONPATH": str(self.directory)}, capture_output=True)

    def follow(self, session: str, status: int = 0) -> None:
        prompt, _, printed = session.partition("\n")
        _, program, *arguments = shlex.split(prompt)
        result = self.python(MODULES[program], *arguments)
        self.assertEqual(without_accidents(result.stdout), without_accidents(printed), result.stderr)
        self.assertEqual(result.returncode, status)

    def complaints(self, text: str) -> tuple[list[str], list[str]]:
        """Those of the assembler and of the processor, about the instructions of the new file."""
        path = self.write(NEW_FILE, text)
        description = Description(read_files([ROOT / "rules/operations.tess", *path.parent.glob("*.tess")]), "aarch64")
        forms = [form for form in description.forms if form.inst.place.file == str(path)]
        self.assertEqual([form.name for form in forms], ["SMSUBL", "UMSUBL"])
        with mock.patch.object(encodings, "encode", encode), mock.patch.object(hardware, "encode", encode):
            _, of_bits = encodings.wrong_encodings(description, aarch64.ASSEMBLER, [], self.directory, forms, rounds=1)
            of_means = hardware.wrong_meanings(description, aarch64.Arm64Processor(), [], self.directory, forms, 2, 20)
        return of_bits, of_means

    def test_each_command_prints_what_the_page_says(self) -> None:
        instruction, wrong_rule, right_rule, table = blocks("tess")
        neighbour, macro, refuted, proved, recorded, expanded = blocks("console")
        self.assertIn(f"`{NEW_FILE}`", TUTORIAL)
        self.follow(neighbour)
        self.follow(macro)
        self.write(NEW_FILE, instruction + wrong_rule)
        self.follow(refuted, status=1)
        self.write(NEW_FILE, instruction + right_rule)
        self.follow(proved)
        self.write(NEW_FILE, table)
        self.follow(recorded)
        self.follow(expanded)
        self.assertIn(" proved aarch64/long_product/sub.2\n", (self.directory / "rules/ledger.txt").read_text())

    def test_the_generator_compiles_both_instructions_and_their_rules(self) -> None:
        self.write(NEW_FILE, blocks("tess")[-1])
        result = self.python("gen", "out", "--target=aarch64")
        self.assertEqual(result.returncode, 0, result.stderr)
        generated = "".join(path.read_text() for path in (self.directory / "out").iterdir())
        for part in ("SMSUBL", "UMSUBL", "long_product.tess:9"):
            self.assertTrue(part in generated, part)

    def test_the_assembler_and_the_processor_agree_with_the_description(self) -> None:
        self.assertEqual(self.complaints(blocks("tess")[-1]), ([], []))

    def test_they_would_notice_a_wrong_bit_or_meaning(self) -> None:
        wrong = blocks("tess")[-1].replace("0x9BA08000", "0x9BA00000").replace("0x9B208000, sext", "0x9B208000, zext")
        (of_bits,), (of_means,) = self.complaints(wrong)
        self.assertIn("UMSUBL", of_bits)
        self.assertIn("SMSUBL", of_means)

    def test_the_check_passes_with_a_compiler_that_has_the_instruction(self) -> None:
        (check,) = blocks("llvm")
        path = self.write("long_product.ll", check)
        run("FileCheck", path, stdin=run("llc", path, "-o", "-").encode())
