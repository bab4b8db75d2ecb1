"""Every instruction form of every target: its bytes against GNU as, and its meaning against the processor."""

import importlib
import os
from pathlib import Path

from gen.language.description import UNDESCRIBED, Description, Form
from gen.language.syntax import Call
from gen.prove.theorems import SHARED, target_names
from harness.tools import BUILD, FileTest, attempt
from oracle.encodings import wrong_encodings
from oracle.hardware import Mode, why_untestable, wrong_meanings

THOROUGH = bool(os.environ.get("TESSERA_THOROUGH"))
ENCODE_LINES = BUILD / "tests" / "encode_lines"


class Subject:
    """One of the modes that tests/oracle/NAME.py lists for a target."""

    def __init__(self, description: Description, mode: Mode) -> None:
        self.name, self.description, self.mode = f"{mode.triple} {mode.inst_flags} {mode.features}", description, mode
        self.encoder: list[str | Path] = [ENCODE_LINES, mode.triple, str(mode.inst_flags), mode.features]
        self.forms = [form for form in description.forms
                      if mode.has(form) and "placed" not in form.inst.words.get("is", [])]

    def wrong_meanings(self, folder: Path, forms: list[Form], examples_each: int, runs_each: int) -> list[str]:
        assert self.mode.processor
        return wrong_meanings(self.description, self.mode.processor, self.encoder, folder, forms, examples_each,
                              runs_each)


def subjects_of(name: str) -> list[Subject]:
    description = Description.load(name)
    return [Subject(description, mode) for mode in importlib.import_module(f"oracle.{name}").MODES]


def built_subjects() -> list[Subject]:
    """$TESSERA_TARGET names the only folder of src/targets to test."""
    wanted = [name for name in target_names() if name != SHARED and os.environ.get("TESSERA_TARGET", name) == name]
    built = [each for name in wanted for each in subjects_of(name) if attempt(*each.encoder).returncode == 0]
    assert built, f"none of {wanted} is built"
    return built


class InstructionsTest(FileTest):
    def test_encodings_match_the_assembler(self) -> None:
        for target in built_subjects():
            with self.subTest(target.name):
                count, complaints = wrong_encodings(target.description, target.mode.assembler, target.encoder,
                                                    self.directory, target.forms, rounds=12 if THOROUGH else 2)
                self.assertGreater(count, 30 * len(target.forms))
                self.assertEqual(len(complaints), 0, "\n" + "\n".join(complaints))

    def test_meanings_match_the_processor(self) -> None:
        for target in (each for each in built_subjects() if each.mode.processor):
            with self.subTest(target.name):
                forms = [form for form in target.forms if not why_untestable(target.description, form)]
                complaints = target.wrong_meanings(self.directory, forms, *((4, 60) if THOROUGH else (1, 12)))
                self.assertEqual(len(complaints), 0, "\n" + "\n".join(complaints))
                self.assertGreater(len(forms), 0.85 * sum(form.meaning != UNDESCRIBED for form in target.forms))

    def test_wrong_meanings_are_noticed(self) -> None:
        x86 = subjects_of("x86")[0]
        forms = {form.name: form for form in x86.description.forms}
        forms["ADD_i32_rr"].meaning = forms["XOR_i32_rr"].meaning
        forms["SUB_i8_mr"].meaning = Call("=", (forms["SUB_i8_mr"].operands[0].ref, Call("-", tuple(
            operand.ref for operand in forms["SUB_i8_mr"].operands))))  # says nothing of the flags
        forms["MINS_f32_r"].meaning = forms["MAXS_f32_r"].meaning
        wrong = [forms[name] for name in ("ADD_i32_rr", "SUB_i8_mr", "MINS_f32_r")]
        self.assertEqual(len(x86.wrong_meanings(self.directory, wrong, 1, 20)), 3)
